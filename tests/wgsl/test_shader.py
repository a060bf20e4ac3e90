import re
import struct
import time
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

import kernelgauge as kg
from kernelgauge import wgsl
from kernelgauge.backends.wgpu.memory import open_memory

NUMBER = "fn main(group: u32, thread: u32) { store_out(out.offset + group, i32(group) + 1); }"
INCREMENT = "fn main(group: u32, thread: u32) { store_out(0u, load_out(0u) + 1); }"


def test_many_workgroups_each_run_once(shader):
    out = wgsl.empty((65540,), "i32")
    shader(NUMBER).dispatch(65537, threads=1, out=out)
    assert wgsl.to_numpy(out).tolist() == [*range(1, 65538), 0, 0, 0]


def test_scalars_and_constants_keep_their_types(shader):
    out = wgsl.empty((4,))
    shader("""fn main(group: u32, thread: u32) {
        let rest = vec3f(f32(params.shift), f32(params.sizes.z + params.flag + COUNT), HALF);
        store4_out(0u, 0u, vec4f(params.scale, rest));
    }""").dispatch(
        1,
        threads=1,
        constants={"COUNT": 10, "HALF": 0.5},
        out=out,
        scale=1.5,
        shift=np.int32(-3),
        sizes=(1, 2, 3),
        flag=True,
    )
    assert wgsl.to_numpy(out).tolist() == [1.5, -3, 14, 0.5]


@pytest.mark.parametrize("value", [-1, 2**32, "text", [1, 2]])
def test_a_bad_scalar_is_named(shader, value):
    with pytest.raises(ValueError, match=r"^count is"):
        shader(NUMBER).dispatch(1, out=wgsl.empty((1,), "i32"), count=value)


@pytest.mark.parametrize("device", ["", "portable"], indirect=True)
def test_teams_of_every_size_reduce_their_own_threads(shader):
    program = shader("""#include "reduce.wgsl"
    fn main(group: u32, thread: u32) {
        let value = load_x(thread);
        let scalars = vec2f(team_sum(value, params.team), team_max(value, params.team));
        let vector = team_sum4(vec4f(value), params.team).w;
        store4_out(4u * thread, 0u, vec4f(scalars, vector, team_max4(vec4f(value), params.team).y));
    }""")
    values = np.random.default_rng(0).integers(-99, 99, 256).astype(np.float32)
    for team in (1 << level for level in range(9)):
        out = wgsl.empty((256, 4))
        program.dispatch(1, x=wgsl.from_numpy(values), out=out, team=team)
        teams = values.reshape(-1, team)
        expected = np.stack([teams.sum(1), teams.max(1)] * 2, axis=1).repeat(team, axis=0)
        assert np.array_equal(wgsl.to_numpy(out), expected)


@pytest.mark.parametrize("fault", ["let x = nothing;", "let x = 1 +;", "store_out(0u, vec2f());"])
def test_a_compile_error_names_the_included_file_and_line(shader, fault):
    shader(f"// one\n#for i in 3\n// three\n#endfor\nfn part() {{\n{fault}\n}}", "part.wgsl")
    program = shader(f'#include "reduce.wgsl"\n#include "part.wgsl"\n{NUMBER}')
    with pytest.raises(
        kg.CompileError, match=rf"(?s)part\.wgsl:[56]\n.*6 │[ │]+{re.escape(fault)}"
    ):
        program.dispatch(1, out=wgsl.empty((1,), "i32"))


def test_a_missing_file_is_a_compile_error(device, tmp_path):
    with pytest.raises(kg.CompileError, match=r"cannot read the shader .*absent\.wgsl"):
        wgsl.Shader(tmp_path / "absent.wgsl").dispatch(1)


@pytest.mark.parametrize("device", ["portable"], indirect=True)
def test_portable_mode_enforces_the_default_limits(device, shader):
    assert not {"subgroup", "shader-f16"} & device.features
    out = wgsl.empty((1,), "i32")
    with pytest.raises(kg.Unsupported, match="512 threads"):
        shader(NUMBER).dispatch(1, threads=512, out=out)
    with pytest.raises(kg.Unsupported, match="binds 9 buffers"):
        shader(NUMBER).dispatch(1, out=out, **{f"x{i}": wgsl.empty((1,)) for i in range(8)})
    with pytest.raises(kg.Unsupported, match="268,435,456"):
        wgsl.empty((2**26 + 4,))
    with pytest.raises(kg.Unsupported, match="134,217,728"):
        shader(NUMBER).dispatch(1, out=wgsl.empty((2**25 + 4,), "i32"))
    with pytest.raises(kg.Unsupported, match="needs 20,000 bytes of workgroup memory"):
        shader(
            """var<workgroup> big: array<i32, 5000>;
            fn main(group: u32, thread: u32) { big[thread] = 1; store_out(0u, big[group]); }""",
            "big.wgsl",
        ).dispatch(1, out=out)


def test_an_array_past_its_buffer_is_refused(shader):
    with pytest.raises(ValueError, match="buffer of 16 bytes"):
        shader(NUMBER).dispatch(1, out=wgsl.Array(wgsl.allocate(16), "i32", (5,), (1,)))


def test_a_plain_shader_declares_its_own_bindings(shader):
    x = wgsl.from_numpy(np.arange(4, dtype=np.float32))
    shader("""
    @group(0) @binding(0) var<storage, read_write> x: array<f32>;
    @group(0) @binding(1) var<uniform> factor: f32;
    @compute @workgroup_size(SIZE)
    fn main(@builtin(global_invocation_id) id: vec3u) { x[id.x] *= factor; }
    """).dispatch_plain(2, x, struct.pack("f", 3), constants={"SIZE": 2})
    assert wgsl.to_numpy(x).tolist() == [0, 3, 6, 9]


def test_recorded_dispatches_replay_within_the_hosts_time(shader):
    out = wgsl.empty((1,), "i32")
    with wgsl.record() as dispatches:
        shader(INCREMENT).dispatch(1, threads=1, out=out)
    started = time.perf_counter()
    seconds = wgsl.time_dispatches(dispatches * 5, before=dispatches)
    assert 0 < seconds < time.perf_counter() - started
    assert wgsl.to_numpy(out).tolist() == [7]


def test_memory_reads_back_several_regions(device):
    memory = open_memory("gpu")
    data = np.arange(64, dtype=np.uint8)
    first, second = memory.allocate(64), memory.allocate(64)
    memory.write([kg.Region(first, 0, data), kg.Region(second, 32, data[:16])])
    regions = [kg.Region(first, 16, np.empty(32, "u1")), kg.Region(second, 32, np.empty(16, "u1"))]
    memory.read(regions)
    assert [region.data.tolist() for region in regions] == [[*range(16, 48)], [*range(16)]]
    view = memory.view(first, kg.View("u8", (2, 2), (1, 20), 19))
    assert memory.to_host(view).tolist() == [[19, 39], [20, 40]]
    with pytest.raises(TypeError, match="ndarray"):
        memory.to_host(data)


def test_a_bad_adapter_number_names_the_variable(monkeypatch):
    monkeypatch.setenv("KERNELGAUGE_WGPU_ADAPTER", "first")
    with pytest.raises(kg.Unavailable, match="KERNELGAUGE_WGPU_ADAPTER is 'first'"):
        wgsl.context()


def test_a_destroyed_device_is_reported_as_lost(device, monkeypatch):
    module = import_module("kernelgauge.wgsl.context")
    doomed = module._open.__wrapped__("0", False)
    monkeypatch.setattr(module, "_open", lambda *_: doomed)
    array = wgsl.empty((4,))
    wgsl.synchronize()
    import_module("wgpu.backends.wgpu_native").lib.wgpuDeviceDestroy(doomed.device._internal)
    for call in (lambda: wgsl.empty((4,)), wgsl.synchronize, lambda: wgsl.to_numpy(array)):
        with pytest.raises(kg.DeviceLost):
            call()


def test_the_manuals_first_kernel_works(device, shader):
    manual = (Path(__file__).parents[2] / "docs" / "wgsl.md").read_text()
    values = np.arange(3 * 301).reshape(3, 301).astype(np.float16)
    out = wgsl.empty((3,))
    program = shader(re.search(r"```wgsl\n(.*?)```", manual, re.DOTALL)[1])
    program.dispatch(out.size, threads=64, x=wgsl.from_numpy(values), out=out)
    assert wgsl.to_numpy(out).tolist() == values.sum(1, dtype=np.float64).tolist()
