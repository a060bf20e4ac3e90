// The entry point of a shader with generated bindings. It unfolds the grid and calls `main`.
// params.launch holds the number of workgroups, the grid's width, and the bits of infinity.

var<private> thread_index: u32;
var<private> subgroup_width: u32;

@compute @workgroup_size(THREADS)
fn entry(
    @builtin(workgroup_id) id: vec3u,
    @builtin(local_invocation_index) thread: u32,
#if SUBGROUPS
    @builtin(subgroup_size) width: u32,
#endif
) {
    fetch_params();
    thread_index = thread;
#if SUBGROUPS
    subgroup_width = width;
#endif
    let group = id.y * params.launch.y + id.x;
    if group < params.launch.x {
        main(group, thread);
    }
}

// These come from the uniform block because a constant that is not finite does not compile.
fn infinity() -> f32 { return bitcast<f32>(params.launch.z); }
fn not_a_number() -> f32 { return bitcast<f32>(params.launch.z | 0x400000u); }
