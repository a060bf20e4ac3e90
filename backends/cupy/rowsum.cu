// The sum of each row, in f32.
//
// Narrow elements are summed on tensor cores, as a product with a matrix of ones. Order does not
// matter to a sum, so the words go in just as they were loaded: each four lanes fill two rows of
// the left matrix. fp8 is widened to f16 first. That is exact, runs from sm_75, and avoids the
// 14-bit accumulator of the fp8 units. A long row is cut into chunks, whose sums are summed again.

#include "row_team.cuh"

using namespace kg;

constexpr int kBatch = 4;  // loads that a thread has in flight

// The sum of the vectors of each four adjacent lanes. All 32 lanes must call it.
template <class T, int N>
KG_INLINE float quad_sum(const Vector<T> (&vectors)[N]) {
  if constexpr (is_same<T, f32> || (is_same<T, bf16> && __CUDA_ARCH__ < 800)) {
    float sum = 0;
    unrolled<N>(
        [&](int v) { unrolled<kVectorWidth<T>>([&](int i) { sum += to_float(vectors[v][i]); }); });
    return warp_reduce(sum, Sum(), 4);
  } else {
    // Tensor cores truncate, so the running sum is kept outside them.
    float sums[4] = {};
    constexpr u32 kOnes = is_same<T, bf16> ? 0x3f803f80u : 0x3c003c00u;
    unrolled<N>([&](int v) {
      if constexpr (sizeof(T) == 2) {
        mma<T>(sums, vectors[v].words, kOnes, kOnes);
      } else {
        unrolled<2>([&](int half) {
          u32 wide[4];
          unrolled<4>(
              [&](int i) { wide[i] = fp8_pair_to_f16<T>(vectors[v].words[i] >> 16 * half); });
          mma<f16>(sums, wide, kOnes, kOnes);
        });
      }
    });
    return sums[0] + sums[2];
  }
}

// A team of four threads or more sums `length` elements. `out` has a column for each chunk.
// Aligned promises aligned, dense rows of whole vectors.
template <class T, bool Aligned>
__global__ void rowsum(Tensor<const T> x, Tensor<float> out, i64 length, int team_size) {
  constexpr int kWidth = kVectorWidth<T>;
  const Team team(team_size);
  i64 row = team.number;
  const i64 chunk = take_digit(row, out.columns());
  const RowIndex at = x.locate(row);
  const i64 stride = Aligned ? 1 : x.stride[3];
  const T* source = x.row(at) + chunk * length * stride;
  const i64 count = row < x.rows() ? lesser(x.columns() - chunk * length, length) : 0;

  float sum = 0;
  for (i64 start = 0; start < length; start += kBatch * team.size * kWidth) {
    Vector<T> vectors[kBatch] = {};
    unrolled<kBatch>([&](int v) {
      const i64 column = start + (v * team.size + team.member) * kWidth;
      if (column >= count) return;
      vectors[v] = Aligned ? load_vector<kWidth>(source + column)
                           : load_strided<kWidth>(source + column * stride, stride, count - column);
    });
    sum += quad_sum(vectors);
  }
  sum = team.sum(team.member % 4 == 0 ? sum : 0.0f);
  if (team.member == 0 && row < x.rows()) out.row(at)[chunk * out.stride[3]] = sum;
}

// One short row is too little for a team to have in flight, so here a warp takes 32 rows, and each
// four lanes four of them. x has two axes, and aligned, dense rows of whole vectors.
template <class T>
__global__ void __launch_bounds__(128, 8) rowsum_short(Tensor<const T> x, Tensor<float> out) {
  constexpr int kWidth = kVectorWidth<T>, kQuads = kWarpSize / 4;
  const int lane = threadIdx.x % kWarpSize, member = lane % 4, columns = x.columns();
  const i64 first = i64(blockIdx.x) * blockDim.x + threadIdx.x - lane + lane / 4;
  const i64 remaining = x.shape[2] - first;
  const T* source = x.data + first * x.stride[2];

  float sum = 0;  // each of the four lanes keeps one row's
#pragma unroll 1
  for (int start = 0; start < columns; start += 8 * kWidth) {
    Vector<T> vectors[4][2] = {};
    unrolled<8>([&](int i) {
      const int row = i / 2 * kQuads, column = start + (i % 2 * 4 + member) * kWidth;
      if (row < remaining && column < columns) {
        vectors[i / 2][i % 2] = load_vector<kWidth>(source + row * x.stride[2] + column);
      }
    });
    unrolled<4>([&](int r) {
      const float part = quad_sum(vectors[r]);
      if (r == member) sum += part;
    });
  }
  if (member * kQuads < remaining) out.data[(first + member * kQuads) * out.stride[2]] = sum;
}
