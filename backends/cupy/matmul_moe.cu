// Mixture-of-experts products. A slot is one token's use of one expert: `token * used + choice`.
//
// With many slots, they are first listed by expert. A block then takes some rows of one expert
// and all of its slots, so the weights come from memory once. matmul_stream.cuh has the loop.

#include "matmul_stream.cuh"

using namespace kg;

KG_INLINE int expert_of(const Tensor<const i32>& ids, u32 slot) {
  const u32 used = ids.columns();
  return ids(0, 0, slot / used, slot % used);
}

// A block for each expert. Its row of `lists` gets the number of its slots, then the slots. Their
// order varies between runs, and no result depends on it.
__global__ void list_slots(const __grid_constant__ Tensor<const i32> ids,
                           const __grid_constant__ Tensor<i32> lists) {
  __shared__ int count;
  i32* list = lists.row({0, 0, blockIdx.x});
  if (threadIdx.x == 0) count = 0;
  __syncthreads();
  for (u32 slot = threadIdx.x; slot < ids.size(); slot += blockDim.x) {
    if (expert_of(ids, slot) != blockIdx.x) continue;
    const int place = atomicAdd(&count, 1) + 1;
    if (place < lists.columns()) list[place] = slot;
  }
  __syncthreads();
  if (threadIdx.x == 0) list[0] = lesser(count, lists.columns() - 1);
}

// Without `lists`, a block takes one slot.
template <class S>
__global__ void __launch_bounds__(kMostTurnWarps* kWarpSize, 1)
    matmul_moe(const __grid_constant__ Staging staging,
               const __grid_constant__ Tensor<const typename S::Element> experts,
               const __grid_constant__ Tensor<const typename S::Activation> vectors,
               const __grid_constant__ Tensor<const i32> ids,
               const __grid_constant__ Tensor<const i32> lists,
               const __grid_constant__ AnyTensor out) {
  i64 owner = blockIdx.x;
  const i64 top = take_digit(owner, staging.tiles(out.columns())) * staging.rows;
  const i32* list = lists.data ? lists.row({0, 0, owner}) : nullptr;
  const int count = list ? list[0] : 1;
  const Matrix<typename S::Element> weights = {
      experts.row({0, list ? owner : expert_of(ids, owner), 0}), out.columns(), experts.stride[2],
      experts.stride[3], int(experts.columns())};
  for (int first = 0; first < count; first += S::kColumns) {
    const auto place = [&](int j) {
      const u32 slot = list ? list[first + j + 1] : owner, used = ids.columns();
      return RowIndex{0, slot / used, slot % used};
    };
    S::multiply(
        staging, weights, top, vectors.columns(), lesser(count - first, S::kColumns),
        [&](int j) { return vectors.row(place(j)); },
        [&](i64 row, int j, float sum) {
          out.store(out.offset(place(j)) + row * out.stride[3], sum);
        });
    __syncthreads();
  }
}
