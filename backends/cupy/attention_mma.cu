// Attention on tensor cores, by online softmax. K and V need aligned, dense rows.
//
// Tiles of K and of V arrive in turn by asynchronous copy, each while the other is used. Scores and
// weights never leave registers. The four warps divide the rows in one of two ways:
//   Rows = 64: each takes 16 rows.
//   Rows = 128, for prefill: each takes 32 rows, which halves the reads of shared memory. That
//     leaves no registers for a bias or a page table, and the scale must be positive.

#include "attention_mma.cuh"
#include "attention_problem.cuh"

constexpr int kWarps = 4, kThreads = kWarps * kWarpSize;

// Q of any layout, shuffled as add_dots wants it if K is fp8.
template <class S, class T, int Rows, int Depth>
KG_INLINE void load_queries(Tile<T, Rows, Depth>& tile, const Share& share) {
  const Problem& problem = share.problem;
  const Stored& q = problem.q;
  const bool is_copy = sizeof(S) == 2 && q.stride[3] == 1 && is_aligned(q.data) &&
                       (q.stride[0] | q.stride[1] | q.stride[2]) % 8 == 0;
  if (is_copy) {
    tile.template fetch<kThreads>(share.rows, problem.key_size, [&](int row) {
      return static_cast<const T*>(q.data) + share.query_offset(row);
    });
    return;
  }
#pragma unroll 2
  for (int item = threadIdx.x; item < Rows * Depth / 4; item += kThreads) {
    const int row = item / (Depth / 4), column = item % (Depth / 4) * 4;
    float values[4] = {};
    if (row < share.rows) q.load(share.query_offset(row), column, problem.key_size, values);
    const int first = sizeof(S) == 2 ? column : column / 16 * 16 + column % 16 / 2;
    u32* pairs = reinterpret_cast<u32*>(&tile.at[row][first]);
    pairs[0] = pack_pair<T>(values[0], values[1]);
    pairs[sizeof(S) == 2 ? 1 : 4] = pack_pair<T>(values[2], values[3]);
  }
}

// T is what the tensor cores multiply and S is how K and V are stored. Smaller heads are padded
// with zeros to Depth and Columns.
template <class T, class S, int Depth, int Columns, int Rows>
__global__ void __launch_bounds__(kThreads, 2) attend_mma(const __grid_constant__ Problem problem) {
  constexpr bool kPlain = Rows == 128;
  constexpr int kOwnRows = Rows / kWarps, M = kOwnRows / 16, N = kKeys / 8;
  union Workspace {
    struct {
      Tile<T, Rows, Depth> q;
      Tile<S, kKeys, Depth> k;
      Tile<S, kKeys, Columns> v;
    } tiles;
    Outcome<Rows, Columns> outcome;
  };
  auto& tiles = dynamic_shared<Workspace>()->tiles;
  const Share share(problem, Rows, Columns);
  const Scoring& scoring = problem.scoring;
  const int own_row = warp_id() * kOwnRows;

  const auto fetch = [&](auto& tile, const Stored& cache, int first, int size, int step) {
    const int start = share.begin + step * kKeys;
    if (start < share.end) {
      tile.template fetch<kThreads>(share.end - start, size - first, [&](int row) {
        const i64 offset = share.key_offset<!kPlain>(cache, start + row);
        return static_cast<const S*>(cache.data) + first + offset;
      });
    }
    commit_copies();
  };
  const auto fetch_k = [&](int step) { fetch(tiles.k, problem.k, 0, problem.key_size, step); };
  const auto fetch_v = [&](int step) {
    fetch(tiles.v, problem.v, share.first_column, problem.out.columns(), step);
  };
  // The barrier also frees the tile that was used last, for the fetch that follows.
  const auto await_tile = [] {
    wait_for_copies();
    __syncthreads();
  };

  load_queries<S>(tiles.q, share);
  fetch_k(0);

  // Without a bias, scores stay unscaled, and the scale joins the exponent's constant.
  const float unit = kPlain ? scoring.scale : 1.0f, rate = unit * kLog2E;
  const int lowest = share.query(own_row).position;
  const int highest = share.query(own_row + kOwnRows - 1).position;
  float mixed[M][Columns / 8][4] = {}, sum[2 * M] = {}, top[2 * M];
#pragma unroll
  for (int r = 0; r < 2 * M; ++r) top[r] = -infinity();

#pragma unroll 1
  for (int step = 0; share.begin + step * kKeys < share.end; ++step) {
    const int start = share.begin + step * kKeys, last = start + kKeys - 1;
    float scores[M][N][4] = {};
    await_tile();
    fetch_v(step);
    add_dots(scores, tiles.q, own_row, tiles.k, 0);

    const auto each_row = [&](auto action) {
#pragma unroll
      for (int r = 0; r < 2 * M; ++r) {
        action(r, [&](int i) -> float& { return row_element(scores, r, i); });
      }
    };
    const auto key = [&](int i) { return start + fragment_column(i); };
    const auto query = [&](int r) { return share.query(own_row + fragment_row(r)); };
    if constexpr (!kPlain) {
      each_row([&](int r, auto score) { scoring.bias<2 * N>(query(r), share.end, score, key); });
    }
    if (last >= share.end || lowest - last < scoring.nearest ||
        highest - start > scoring.farthest) {
      each_row([&](int r, auto score) {
        scoring.hide<2 * N>(query(r).position, share.end, score, key);
      });
    }
    await_tile();
    fetch_k(step + 1);

    each_row([&](int r, auto score) {
      float largest = top[r];
#pragma unroll
      for (int i = 0; i < 2 * N; ++i) largest = fmaxf(largest, score(i));
      largest = warp_reduce(largest, Max(), 4);
      const float shift = shift_for(largest), decay = fast_exp2<true>((top[r] - shift) * rate);
      top[r] = largest;
      sum[r] *= decay;
#pragma unroll
      for (int i = 0; i < 2 * N; ++i) {
        sum[r] += score(i) = fast_exp2<true>((score(i) - shift) * rate);
      }
#pragma unroll
      for (int i = 0; i < Columns / 4; ++i) row_element(mixed, r, i) *= decay;
    });
    add_product<T>(mixed, scores, tiles.v, 0);
  }

  wait_for_copies();
  __syncthreads();
  auto& outcome = dynamic_shared<Workspace>()->outcome;
#pragma unroll
  for (int r = 0; r < 2 * M; ++r) {
    const int row = own_row + fragment_row(r);
    const float total = warp_reduce(sum[r], Sum(), 4);
    if (lane_id() % 4 == 0) outcome.top[row] = top[r] * unit, outcome.sum[row] = total;
#pragma unroll
    for (int i = 0; i < Columns / 4; ++i) {
      outcome.values[row][product_column<S>(i)] = row_element(mixed, r, i);
    }
  }
  outcome.finish(share);
}
