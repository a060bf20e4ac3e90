// Attention over dense K and V, both [B, Hkv, Lk, D]. attention_tile.wgsl does the work.

#include "attention_tile.wgsl"

fn key_count(batch: u32) -> u32 { return k.shape.z; }
fn key_row(batch: u32, head: u32, key: u32) -> u32 { return at_k(vec4u(batch, head, key, 0u)); }
fn value_row(batch: u32, head: u32, key: u32) -> u32 { return at_v(vec4u(batch, head, key, 0u)); }
