// Block formats to floats. The time goes to writing, so neighbouring threads write neighbouring
// vectors, and read the few bytes that they need through L1. A thread makes several vectors of one
// row, which lie whole blocks apart and so are decoded alike.

#include "block_units.cuh"
#include "row_team.cuh"
#include "store_result.cuh"

using namespace kg;

constexpr int kBatch = 4;

// A block that starts on a multiple of Unit.
template <class Unit>
struct GlobalBytes {
  const u8* start;

  KG_INLINE u32 word(int field, int index) const {
    const Unit* at = reinterpret_cast<const Unit*>(start + field + 4 * index);
    u32 bits = 0;
    unrolled<4 / sizeof(Unit)>([&](int i) { bits |= u32(at[i]) << 8 * sizeof(Unit) * i; });
    return bits;
  }
};

// A vector of the values of `block`, from its value `first`.
template <Format F, class T, class Unit>
KG_INLINE Vector<T> decode(const u8* block, int first, float factor) {
  Floats<kVectorWidth<T>> values;
  unrolled<kVectorWidth<T> / 4>([&](int i) {
    Blocks<F>::floats(GlobalBytes<Unit>{block}, first + 4 * i, values.values + 4 * i);
  });
  unrolled<kVectorWidth<T>>([&](int i) { values[i] *= factor; });
  return pack<T>(values.values);
}

// Makes the vectors that start at `column`, `column + step` and so on.
template <Format F, class T>
KG_INLINE void decode_batch(const u8* source, T* target, i64 stride, i64 columns, u64 column,
                            u32 step, float factor) {
  using B = Blocks<F>;
  if (column >= columns) return;
  const int first = column % B::kSize / kVectorWidth<T> * kVectorWidth<T>;
  const u32 source_step = step / B::kSize * B::kBytes;
  source += column / B::kSize * B::kBytes;
  target += column * stride;
  if (stride == 1 && is_aligned(target) && is_aligned<sizeof(BlockUnit<F>)>(source)) {
    // A vector past the end reads the first one's block, so that no branch parts the loads.
    const u32 remaining = lesser(columns - column, kBatch * step);
    Vector<T> vectors[kBatch];
    unrolled<kBatch>([&](int v) {
      const u8* block = source + (v * step < remaining ? v * source_step : 0);
      vectors[v] = decode<F, T, BlockUnit<F>>(block, first, factor);
    });
    unrolled<kBatch>([&](int v) {
      if (v * step < remaining) store_result(target + v * step, vectors[v]);
    });
    return;
  }
#pragma unroll 1
  for (int v = 0; v < kBatch && column + v * step < columns; ++v) {
    const Vector<T> vector = decode<F, T, u8>(source + v * source_step, first, factor);
    store_strided(target + v * step * stride, stride, kVectorWidth<T>, vector);
  }
}

// A row is cut into `parts`, and each is made by 2^lane_bits threads, which are at least 16.
template <Format F>
__global__ void __launch_bounds__(256)
    dequantize(const __grid_constant__ Tensor<const u8> data, const __grid_constant__ AnyTensor out,
               float factor, i64 parts, int lane_bits) {
  const i64 thread = i64(blockIdx.x) * blockDim.x + threadIdx.x;
  const u32 lanes = 1 << lane_bits;
  i64 row = thread >> lane_bits;
  const u64 vector = take_digit(row, parts) * kBatch * lanes + (thread & (lanes - 1));
  if (row >= out.rows()) return;
  const RowIndex at = out.locate(row);
  out.visit([&](auto* typed) {
    constexpr int kWidth = 16 / sizeof(*typed);
    decode_batch<F>(data.row(at), typed + out.offset(at), out.stride[3], out.columns(),
                    vector * kWidth, lanes * kWidth, factor);
  });
}
