// What both backward kernels need of each query, and the kernel for any dtype, stride and head
// size, in f32. attention_backward.cuh describes the passes.

#include "attention_backward.cuh"
#include "attention_fma.cuh"

// Eight lanes take a query. The padding is zero, since whole tiles of terms are read.
template <class T>
__global__ void row_terms(Tensor<const T> dy, Tensor<const T> y, Tensor<const float> lse,
                          Tensor<RowTerms> terms) {
  constexpr int kTeam = 8, kWidth = 8;
  const i64 number = (i64(blockIdx.x) * blockDim.x + threadIdx.x) / kTeam;
  i64 rest = number;
  const i64 query = take_digit(rest, terms.shape[3]), head = take_digit(rest, terms.shape[2]);
  const bool is_real = query < y.shape[2];
  const int size = is_real ? y.columns() : 0;
  float delta = 0;
#pragma unroll 1
  for (int column = threadIdx.x % kTeam * kWidth; column < size; column += kTeam * kWidth) {
    float left[kWidth], right[kWidth];
    load_floats(&dy(rest, head, query, column), dy.stride[3], size - column, left);
    load_floats(&y(rest, head, query, column), y.stride[3], size - column, right);
#pragma unroll
    for (int i = 0; i < kWidth; ++i) delta += left[i] * right[i];
  }
  delta = warp_reduce(delta, Sum(), kTeam);
  if (threadIdx.x % kTeam != 0) return;
  terms(0, rest, head, query) = {is_real ? shift_for(lse(0, rest, head, query)) : 0, delta};
}

// A block makes kTile columns of each gradient.
template <bool OwnsKeys>
__global__ void __launch_bounds__(kFmaThreads, 2) backward_fma(const __grid_constant__ Pass pass) {
  constexpr int kOwn = kTile / kSide;
  using Square = float[kOwn][kOwn];
  __shared__ FloatTile<kTile, kTile> left, right;
  const Sweep<OwnsKeys> sweep(pass, kTile);
  Square first = {}, second = {};

  for (int number = 0; number < sweep.stops; ++number) {
    const Stop stop = sweep.stop(number);
    const auto fill_right = [&](const Stored& other, int column) {
      right.fill(other, stop.rows, column, other.columns(),
                 [&](int row) { return other.offset(sweep.batch, stop.head, stop.start + row); });
      __syncthreads();
    };
    const auto find_dots = [&](Square& dots, const Stored& own, const Stored& other) {
      for (int column = 0; column < own.columns(); column += kTile) {
        left.fill(own, sweep.rows, column, own.columns(),
                  [&](int row) { return own.offset(sweep.batch, sweep.head, sweep.start + row); });
        fill_right(other, column);
        add_dots(dots, left, right);
        __syncthreads();
      }
    };
    const auto column = [](int j) { return thread_x() + j * kSide; };
    const auto accumulate = [&](Square& sums, const Square& weights, const Stored& other) {
      if (sweep.first_column >= other.columns()) return;
#pragma unroll
      for (int e = 0; e < kOwn * kOwn; ++e) {
        left.at[thread_y() + e / kOwn * kSide][column(e % kOwn)] = weights[e / kOwn][e % kOwn];
      }
      fill_right(other, sweep.first_column);
      add_product(sums, left, right);
      __syncthreads();
    };

    Square scores = {}, slopes = {};
    find_dots(scores, pass.own.first, pass.other.first);
    find_dots(slopes, pass.own.second, pass.other.second);
    const RowTerms* terms = sweep.terms(stop);
#pragma unroll
    for (int i = 0; i < kOwn; ++i) {
      const int row = thread_y() + i * kSide;
      sweep.template differentiate<kOwn>(
          stop, row, column, [&](int j) -> float& { return scores[i][j]; },
          [&](int j) -> float& { return slopes[i][j]; },
          [&](int j) { return terms[OwnsKeys ? column(j) : row]; });
    }
    accumulate(first, slopes, pass.other.first);
    if constexpr (OwnsKeys) accumulate(second, scores, pass.other.second);
  }

#pragma unroll
  for (int i = 0; i < kOwn; ++i) {
    const int row = thread_y() + i * kSide;
    if (row >= sweep.rows) break;
    const auto store = [&](const Stored& out, const float(&values)[kOwn]) {
      out.store(out.offset(sweep.batch, sweep.head, sweep.start + row),
                sweep.first_column + product_column(0), values);
    };
#pragma unroll
    for (int j = 0; j < kOwn; ++j) first[i][j] *= pass.scoring.scale;
    store(pass.first_gradient, first[i]);
    if constexpr (OwnsKeys) store(pass.second_gradient, second[i]);
  }
}
