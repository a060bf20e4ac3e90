// Runs the built-in f16 conversions both ways, for the host to compare with exact ones.

@group(0) @binding(0) var<storage, read> values: array<vec2f>;
@group(0) @binding(1) var<storage, read> halves: array<u32>;
@group(0) @binding(2) var<storage, read_write> packed_values: array<u32>;
@group(0) @binding(3) var<storage, read_write> unpacked_halves: array<vec2f>;

@compute @workgroup_size(1)
fn main(@builtin(workgroup_id) id: vec3u) {
    packed_values[id.x] = pack2x16float(values[id.x]);
    unpacked_halves[id.x] = unpack2x16float(halves[id.x]);
}
