// Merges attention results over separate sets of keys, in a fixed order. The including file defines:
//
//   fn state_of(row: u32, state: u32) -> vec2f   its peak logit, and its sum of exp(logit - peak)
//   fn values_of(row: u32, state: u32, column: u32) -> vec4f   the values, weighted likewise
//
// A normalized result is the state (log-sum-exp, 1). Keeping the two apart matters where a mask
// makes the peak so large that adding log(sum) to it would change nothing.

#include "reduce.wgsl"

struct Merged {
    values: vec4f,
    log_sum: f32,
}

// Four columns of one row, by a team of threads. `sink` is one more logit, or -inf.
fn merge_states(row: u32, column: u32, states: u32, sink: f32, team: u32, lane: u32) -> Merged {
    var peak = max(sink, -LARGEST_F32);
    for (var state = lane; state < states; state += team) {
        peak = max(peak, state_of(row, state).x);
    }
    peak = team_max(peak, team);

    var sum = 0.0;
    var values = vec4f();
    for (var state = lane; state < states; state += team) {
        let own = state_of(row, state);
        let weight = exp(own.x - peak);
        sum += weight * own.y;
        values += weight * values_of(row, state, column);
    }
    sum = team_sum(sum, team) + exp(sink - peak);
    values = team_sum4(values, team);

    // The peak's own weight is one, so the sum is below a half only where it is zero.
    if !is_nan(sum) && sum < 0.5 {
        return Merged(vec4f(), -infinity());
    }
    return Merged(values / sum, select(peak + log(sum), sum, is_nan(sum)));
}
