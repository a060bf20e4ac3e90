// RoPE's tables from positions, four angles a thread. All the heads share an angle, so it is
// computed once here and not in the rotation, which rope.wgsl does.
//
// The frequency of pair d is 2^(d * log2_ratio), over its divisor. The scale comes into effect
// along a ramp, which is 0 at the pair ramp_start.

#include "angles.wgsl"

fn main(group: u32, thread: u32) {
    let pieces = ceil_div(cosines.shape.w, 4u);
    let token = (group * THREADS + thread) / pieces;
    let first = (group * THREADS + thread) % pieces * 4u;
    if token >= cosines.shape.z {
        return;
    }
    let pairs = vec4f(columns4(first));
    let ramp = saturate((pairs - params.ramp_start) * params.ramp_slope);
    var frequency = exp2(pairs * params.log2_ratio) * (1.0 - ramp + ramp * params.scale);
#if divisors
    frequency /= load4_divisors(row_divisors(0u), first);
#endif
    let position = f32(load_positions(at_positions(vec4u(0u, 0u, 0u, token))));
    let angle = principal(position * frequency);
    store4_cosines(row_cosines(token), first, params.magnitude * cos(angle));
    store4_sines(row_sines(token), first, params.magnitude * sin(angle));
}
