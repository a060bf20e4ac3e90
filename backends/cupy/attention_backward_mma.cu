// The gradients of attention on tensor cores. All four operands need aligned, dense rows.
// attention_backward.cuh describes the passes.
//
// Each of four warps owns 16 rows. When those are keys it computes S and dP transposed, so in both
// passes P and dS go from one product to the next in registers. The next stop's tiles arrive by
// asynchronous copy during this one's products.

#include "attention_backward.cuh"
#include "attention_mma.cuh"

constexpr int kThreads = 4 * kWarpSize;

template <class T, int Depth>
struct SideTiles {
  Tile<T, kTile, Depth> first, second;

  KG_INLINE void fetch(const Side& side, int batch, int head, int start, int rows) {
    const auto fetch_one = [&](Tile<T, kTile, Depth>& tile, const Stored& array) {
      const T* corner = static_cast<const T*>(array.data) + array.offset(batch, head, start);
      tile.template fetch<kThreads>(rows, array.columns(),
                                    [&](int row) { return corner + row * array.stride[2]; });
    };
    fetch_one(first, side.first);
    fetch_one(second, side.second);
  }
};

// Smaller heads are padded with zeros to Depth. Registers hold 128 columns of each gradient.
template <class T, int Depth, bool OwnsKeys>
__global__ void __launch_bounds__(kThreads, Depth == 64 ? 3 : 2)
    backward_mma(const __grid_constant__ Pass pass) {
  constexpr int kColumns = lesser(Depth, 128), N = kTile / 8;
  struct Workspace {
    SideTiles<T, Depth> own, other[2];
    RowTerms terms[2][kTile];
  };
  Workspace& shared = *dynamic_shared<Workspace>();
  const Sweep<OwnsKeys> sweep(pass, kColumns);
  const int own_row = warp_id() * 16;

  const auto fetch = [&](int number) {
    if (number < sweep.stops) {
      const Stop stop = sweep.stop(number);
      shared.other[number % 2].fetch(pass.other, sweep.batch, stop.head, stop.start, stop.rows);
      if (const int pair = 2 * threadIdx.x; pair < kTile && (OwnsKeys || number == 0)) {
        copy_async(&shared.terms[number % 2][pair], sweep.terms(stop) + pair);
      }
    }
    commit_copies();
  };
  shared.own.fetch(pass.own, sweep.batch, sweep.head, sweep.start, sweep.rows);
  fetch(0);

  using Gradient = float[1][kColumns / 8][4];
  Gradient first = {}, second = {};
#pragma unroll 1
  for (int number = 0; number < sweep.stops; ++number) {
    wait_for_copies();
    __syncthreads();
    fetch(number + 1);
    const SideTiles<T, Depth>& other = shared.other[number % 2];
    const RowTerms* terms = shared.terms[OwnsKeys ? number % 2 : 0];
    float scores[1][N][4] = {}, slopes[1][N][4] = {};
    add_dots(scores, shared.own.first, own_row, other.first, 0);
    add_dots(slopes, shared.own.second, own_row, other.second, 0);
    const Stop stop = sweep.stop(number);
#pragma unroll
    for (int r = 0; r < 2; ++r) {
      const int row = own_row + fragment_row(r);
      sweep.template differentiate<2 * N>(
          stop, row, [](int i) { return fragment_column(i); },
          [&](int i) -> float& { return row_element(scores, r, i); },
          [&](int i) -> float& { return row_element(slopes, r, i); },
          [&](int i) { return terms[OwnsKeys ? fragment_column(i) : row]; });
    }
    if constexpr (OwnsKeys) add_product<T>(second, scores, other.second, 0, sweep.first_column);
    add_product<T>(first, slopes, other.first, 0, sweep.first_column);
  }

  // Each warp's result passes through its own rows of a tile, so that stores are whole vectors.
  wait_for_copies();
  __syncthreads();
  const auto store = [&](const Stored& out, Gradient& sums, float factor, auto& tile) {
#pragma unroll
    for (int e = 0; e < kColumns / 2; e += 2) {
      const int r = e / (kColumns / 4), i = e % (kColumns / 4);
      *reinterpret_cast<u32*>(&tile.at[own_row + fragment_row(r)][fragment_column(i)]) =
          pack_pair<T>(row_element(sums, r, i) * factor, row_element(sums, r, i + 1) * factor);
    }
    __syncwarp();
    T* corner = static_cast<T*>(out.data) + out.offset(sweep.batch, sweep.head, sweep.start);
#pragma unroll 2
    for (int item = lane_id(); item < 2 * kColumns; item += kWarpSize) {
      const int row = own_row + item / (kColumns / 8), column = item % (kColumns / 8) * 8;
      const int at = sweep.first_column + column;
      store_strided(corner + row * out.stride[2] + at * out.stride[3], out.stride[3],
                    row < sweep.rows ? out.columns() - at : 0,
                    load_vector<8>(&tile.at[row][column]));
    }
  };
  store(pass.first_gradient, first, pass.scoring.scale, shared.own.first);
  if constexpr (OwnsKeys) store(pass.second_gradient, second, 1.0f, shared.own.second);
}
