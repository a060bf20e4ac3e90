// The arrays grad0, grad1 and so on, SLOTS of them, cut into chunks of STEPS loads a thread. A
// workgroup takes a chunk: those from params.groups0.x up to params.groups0.y have grad0's.

#include "flat_loads.wgsl"

fn is_among(group: u32, groups: vec2u) -> bool { return group >= groups.x && group < groups.y; }

fn load_of_chunk(chunk: u32, step: u32, shape: vec4u) -> Load {
    let number = (chunk * STEPS + step) * THREADS + thread_index;
#if SLOTS == 1
    return nth_load(number, shape, 8u);
#else
    return Load(vec4u(), 8u * number);  // only arrays of one axis share a dispatch
#endif
}
