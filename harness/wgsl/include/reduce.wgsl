// Sums and maxima over teams of adjacent threads, in a fixed order. Every member gets the result.
//
// `team` is a power of two up to THREADS, the same for the whole workgroup, and every thread of
// the workgroup must make the call. Shuffles cover a subgroup, and workgroup memory the rest.

#if SUBGROUPS
const REDUCE_SLOTS = (THREADS + 3u) / 4u;  // a subgroup has four threads or more
#else
const REDUCE_SLOTS = THREADS;
#endif

#for type in f32, vec4f
var<workgroup> reduce_slots_$type: array<$type, REDUCE_SLOTS>;

fn combine_$type(left: $type, right: $type, is_max: bool) -> $type {
    return select(left + right, max(left, right), is_max);
}

// Combines the slots from `first` up to `end`, `step` apart.
fn fold_slots_$type(first: u32, end: u32, step: u32, is_max: bool) -> $type {
    var total = reduce_slots_$type[first];
    for (var slot = first + step; slot < end; slot += step) {
        total = combine_$type(total, reduce_slots_$type[slot], is_max);
    }
    return total;
}

#if SUBGROUPS
fn reduce_$type(value: $type, team: u32, is_max: bool) -> $type {
    let width = subgroup_width;
    var total = value;
    #for level in 7
    if (1u << $level) < width && (1u << $level) < team {
        total = combine_$type(total, subgroupShuffleXor(total, 1u << $level), is_max);
    }
    #endfor
    if THREADS > width && team > width {
        let lane = thread_index & (width - 1u);
        if lane == 0u {
            reduce_slots_$type[thread_index / width] = total;
        }
        workgroupBarrier();
        let first = (thread_index & ~(team - 1u)) / width;
        let count = team / width;
        let part = fold_slots_$type(first + min(lane, count - 1u), first + count, width, is_max);
        total = select(subgroupAdd(select($type(), part, lane < count)), subgroupMax(part), is_max);
        workgroupBarrier();
    }
    return total;
}
#else
fn reduce_$type(value: $type, team: u32, is_max: bool) -> $type {
    let first = thread_index & ~(team - 1u);
    reduce_slots_$type[thread_index] = value;
    workgroupBarrier();
    // Eight threads fold the team's slots first, so that no thread has to read them all.
    if thread_index < first + 8u {
        reduce_slots_$type[thread_index] = fold_slots_$type(thread_index, first + team, 8u, is_max);
    }
    workgroupBarrier();
    let total = fold_slots_$type(first, first + min(team, 8u), 1u, is_max);
    workgroupBarrier();
    return total;
}
#endif
#endfor

fn team_sum(value: f32, team: u32) -> f32 { return reduce_f32(value, team, false); }
fn team_max(value: f32, team: u32) -> f32 { return reduce_f32(value, team, true); }
fn team_sum4(values: vec4f, team: u32) -> vec4f { return reduce_vec4f(values, team, false); }
fn team_max4(values: vec4f, team: u32) -> vec4f { return reduce_vec4f(values, team, true); }

// This thread's team, counting through all workgroups.
fn team_number(group: u32, team: u32) -> u32 {
    let level = firstTrailingBit(team);
    return group * (THREADS >> level) + (thread_index >> level);
}

fn sum_of(values: vec4f) -> f32 { return (values.x + values.y) + (values.z + values.w); }
fn max_of(values: vec4f) -> f32 { return max(max(values.x, values.y), max(values.z, values.w)); }
