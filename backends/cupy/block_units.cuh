// The widest integer that every field of a format's blocks is aligned to, if the first block is.
#pragma once

#include "blocks.cuh"

namespace kg {

template <Format F>
using BlockUnit =
    Choose<Blocks<F>::kBytes % 4 == 0, u32, Choose<Blocks<F>::kBytes % 2 == 0, u16, u8>>;

}  // namespace kg
