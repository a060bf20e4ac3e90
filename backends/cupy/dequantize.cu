// Block formats to floats. The time goes to writing, so neighbouring threads take neighbouring
// values, and read the few bytes that they need through L1 at any alignment.

#include "blocks.cuh"

using namespace kg;

constexpr int kValuesEach = 8;

struct GlobalBytes {
  const u8* start;

  KG_INLINE u32 word(int field, int index) const {
    const u8* at = start + field + 4 * index;
    return at[0] | at[1] << 8 | at[2] << 16 | u32(at[3]) << 24;
  }
};

template <Format F>
__global__ void dequantize(const __grid_constant__ Tensor<const u8> data,
                           const __grid_constant__ AnyTensor out, float factor) {
  using B = Blocks<F>;
  i64 row = i64(blockIdx.x) * blockDim.x + threadIdx.x;
  if (row * kValuesEach >= out.size()) return;
  const u64 column = take_digit(row, out.columns() / kValuesEach) * kValuesEach;
  const RowIndex at = out.locate(row);
  const GlobalBytes block = {data.row(at) + column / B::kSize * B::kBytes};
  float values[kValuesEach];
#pragma unroll
  for (int i = 0; i < kValuesEach; i += 4) B::floats(block, column % B::kSize + i, values + i);
#pragma unroll
  for (float& value : values) value *= factor;
  out.visit([&](auto* typed) {
    store_floats(typed + out.offset(at) + column * out.stride[3], out.stride[3], kValuesEach,
                 values);
  });
}
