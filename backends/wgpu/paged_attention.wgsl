// Attention over pools of pages, k and v [P, Hkv, slots, D]. attention_tile.wgsl does the work.

#include "attention_tile.wgsl"

fn key_count(batch: u32) -> u32 { return u32(load_lengths(at_lengths(vec4u(0u, 0u, 0u, batch)))); }

fn slot_of(batch: u32, head: u32, key: u32) -> vec4u {
    let page = load_page_table(at_page_table(vec4u(0u, 0u, batch, key / k.shape.z)));
    return vec4u(u32(page), head, key % k.shape.z, 0u);
}

fn key_row(batch: u32, head: u32, key: u32) -> u32 { return at_k(slot_of(batch, head, key)); }
fn value_row(batch: u32, head: u32, key: u32) -> u32 { return at_v(slot_of(batch, head, key)); }
