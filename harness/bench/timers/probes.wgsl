// The timer's own shaders: a fence, and work that saturates memory or the f32 units.

const THREADS = 256u;
const STEPS = 64u;

@group(0) @binding(0) var<storage, read_write> destination: array<vec4u>;
@group(0) @binding(1) var<storage, read> source: array<vec4u>;

// WebGPU lets dispatches overlap unless they share a buffer that one of them writes. Each fence
// waits for the one before it, and so for all the work between the two.
@compute @workgroup_size(1)
fn fence() {
    destination[0] = vec4u();
}

// The four places in its workgroup's tile that a thread loads, all at once.
fn places(group: vec3u, thread: u32) -> vec4u {
    return (4 * group.x + vec4u(0, 1, 2, 3)) * THREADS + thread;
}

@compute @workgroup_size(THREADS)
fn copy(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let at = places(group, thread);
    let held = array(source[at.x], source[at.y], source[at.z], source[at.w]);
    destination[at.x] = held[0];
    destination[at.y] = held[1];
    destination[at.z] = held[2];
    destination[at.w] = held[3];
}

// A store that the compiler cannot rule out keeps the loads alive.
@compute @workgroup_size(THREADS)
fn scan(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let at = places(group, thread);
    let digest = source[at.x] ^ source[at.y] ^ source[at.z] ^ source[at.w];
    if (digest.x ^ digest.y ^ digest.z ^ digest.w) == 0x9e3779b9u {
        destination[0] = digest;
    }
}

fn eight_times(start: vec4f, factor: vec4f) -> vec4f {
    let one = vec4f(1);
    let half = fma(fma(fma(fma(start, factor, one), factor, one), factor, one), factor, one);
    return fma(fma(fma(fma(half, factor, one), factor, one), factor, one), factor, one);
}

// 128 fused multiply-adds a step, in 16 independent chains.
@compute @workgroup_size(THREADS)
fn multiply_add(@builtin(local_invocation_index) thread: u32) {
    let factor = vec4f(1 / f32(thread + 2));
    var a = vec4f(0, 1, 2, 3);
    var b = a + 4;
    var c = a + 8;
    var d = a + 12;
    for (var step = 0u; step < STEPS; step++) {
        a = eight_times(a, factor);
        b = eight_times(b, factor);
        c = eight_times(c, factor);
        d = eight_times(d, factor);
    }
    if any(a + b + c + d < vec4f()) {
        destination[0] = vec4u();
    }
}
