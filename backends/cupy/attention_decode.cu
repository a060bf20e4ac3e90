// Attention on tensor cores for up to 16 rows a KV head, where reading K and V is all that counts.
// They need aligned, dense rows.
//
// Tiles of keys are dealt in turn to the warps of all splits, which balances sequences of any
// length. A warp is on its own: it copies its tiles into its own ring of Stages and keeps its own
// online softmax, so the loop has no barrier. The block merges its warps at the end.

#include "attention_mma.cuh"
#include "attention_problem.cuh"

constexpr int kRows = 16;

// What the end of the block needs to know of a row.
struct RowTarget {
  i64 out;
  float* lse;
  float sink;
};

// A warp's unnormalized result.
template <int Columns>
struct Partial {
  // The padding spreads the rows of an mma fragment over the banks.
  alignas(16) float values[kRows][Columns + 8];
  float top[kRows], sum[kRows];
};

// One warp's shared memory. attention_decode.py knows its size.
template <class S, int Depth, int Columns, int Keys, int Stages>
union WarpSpace {
  struct {
    Tile<S, Keys, Depth> k;
    Tile<S, Keys, Columns> v;
  } ring[Stages];
  Partial<Columns> partial;
};

// Q of any layout. Where it can be copied, this only starts to.
template <class T, int Depth>
KG_INLINE void fetch_queries(Tile<T, kRows, Depth>& tile, const Share& share) {
  const Stored& q = share.problem.q;
  const bool is_copy = q.format <= Format::kBf16 && q.stride[3] == 1 && is_aligned(q.data) &&
                       (q.stride[0] | q.stride[1] | q.stride[2]) % 8 == 0;
  constexpr u32 kVectors = Depth / 8;
#pragma unroll 1
  for (u32 item = threadIdx.x; item < kRows * kVectors; item += blockDim.x) {
    const int row = item / kVectors, column = item % kVectors * 8;
    const int size = row < share.rows ? share.problem.key_size : 0;
    const i64 offset = share.query_offset(row);
    if (is_copy) {
      const int bytes = lesser(greater(size - column, 0), 8) * int(sizeof(T));
      copy_async(&tile.at[row][column], static_cast<const T*>(q.data) + offset + column, bytes);
    } else {
      float values[8];
      q.load(offset, column, size, values);
      store_vector(&tile.at[row][column], pack<T>(values));
    }
  }
}

// Into the order that add_dots wants if K is fp8: the even pairs of each 16 columns, then the odd.
template <class T, int Depth>
KG_INLINE void shuffle_queries(Tile<T, kRows, Depth>& tile) {
  constexpr u32 kRuns = Depth / 16;
#pragma unroll 1
  for (u32 item = threadIdx.x; item < kRows * kRuns; item += blockDim.x) {
    uint4* run = reinterpret_cast<uint4*>(&tile.at[item / kRuns][item % kRuns * 16]);
    const uint4 low = run[0], high = run[1];
    run[0] = {low.x, low.z, high.x, high.z};
    run[1] = {low.y, low.w, high.y, high.w};
  }
}

// By one warp, whose lane i has the address of row i. A row has `size` elements in all.
template <class S, int Keys, int Columns>
KG_INLINE void fetch_rows(Tile<S, Keys, Columns>& tile, const S* row, int count, int first_column,
                          int size) {
  const u64 address = reinterpret_cast<u64>(row + first_column);
  tile.template fetch<kWarpSize>(count, size - first_column, [&](int i) {
    return reinterpret_cast<const S*>(__shfl_sync(kAllLanes, address, i));
  });
}

KG_INLINE RowTarget target_of(const Share& share, int row) {
  const Problem& problem = share.problem;
  const Query query = share.query(row);
  const i64 entry = blockIdx.y * problem.q.shape[0] + query.batch;
  const bool has_lse = problem.lse.data && share.first_column == 0;
  const bool has_sink = problem.sinks.data && blockIdx.y == 0;
  return {problem.out.offset(entry, query.head, query.index),
          has_lse ? &problem.lse(0, entry, query.head, query.index) : nullptr,
          has_sink ? problem.sinks(0, 0, 0, query.head) : -infinity()};
}

// By the whole block. `partial(w)` is the result of warp w.
template <int Columns, class Partials>
KG_INLINE void merge_warps(const Share& share, const RowTarget* targets, Partials partial) {
  constexpr u32 kWidth = 4, kVectors = Columns / kWidth;
  const int warps = blockDim.x / kWarpSize;
#pragma unroll 1
  for (u32 item = threadIdx.x; item < share.rows * kVectors; item += blockDim.x) {
    const int row = item / kVectors, column = item % kVectors * kWidth;
    const RowTarget target = targets[row];
    float largest = target.sink;
#pragma unroll 4
    for (int w = 0; w < warps; ++w) largest = fmaxf(largest, partial(w).top[row]);
    const float shift = shift_for(largest);
    float total = weight_of(target.sink, shift), result[kWidth] = {};
#pragma unroll 4
    for (int w = 0; w < warps; ++w) {
      const float weight = weight_of(partial(w).top[row], shift);
      float terms[kWidth];
      unpack(load_vector<kWidth>(&partial(w).values[row][column]), terms);
      total += partial(w).sum[row] * weight;
#pragma unroll
      for (int i = 0; i < kWidth; ++i) result[i] += terms[i] * weight;
    }
    const float factor = total == 0 ? 0 : share.problem.v_scale / total;
#pragma unroll
    for (int i = 0; i < kWidth; ++i) result[i] *= factor;
    share.problem.out.store(target.out, share.first_column + column, result);
    if (target.lse && column == 0) *target.lse = shift + logf(total);
  }
}

// T is what the tensor cores multiply and S is how K and V are stored. Smaller heads are padded
// with zeros to Depth and Columns. A tile has 16 or 32 Keys.
template <class T, class S, int Depth, int Columns, int Keys, int Stages>
__global__ void __launch_bounds__(Columns > 128 ? 256 : 384, 1)
    attend_decode(const __grid_constant__ Problem problem) {
  constexpr int N = Keys / 8;
  struct Header {
    Tile<T, kRows, Depth> q;
    RowTarget targets[kRows];
  };
  using Space = WarpSpace<S, Depth, Columns, Keys, Stages>;
  Header& header = *dynamic_shared<Header>();
  Space* const spaces = reinterpret_cast<Space*>(&header + 1);
  // The shuffle shows the compiler that branches on it do not divide a warp.
  const int warp = __shfl_sync(kAllLanes, warp_id(), 0);
  Space& own = spaces[warp];
  const Share share(problem, Columns);
  const Scoring& scoring = problem.scoring;
  const int round = blockDim.x / kWarpSize * Keys, hop = gridDim.y * round;
  const int first = share.begin + blockIdx.y * round + warp * Keys;

  // Each lane looks up one key of a tile. It does so a fetch ahead, and before that fetch's copies
  // since loads return in order, so that no copy waits for the page table.
  int ahead = first;
  Place place = {};
  const auto look_up = [&] {
    if (ahead < share.end) place = share.place(lesser(ahead + lane_id() % Keys, share.end - 1));
  };
  const auto fetch = [&](int stage) {
    if (const int keys = share.end - ahead; keys > 0) {
      const S* k = static_cast<const S*>(problem.k.data) + share.offset(problem.k, place);
      const S* v = static_cast<const S*>(problem.v.data) + share.offset(problem.v, place);
      ahead += hop;
      look_up();
      fetch_rows(own.ring[stage].k, k, keys, 0, problem.key_size);
      fetch_rows(own.ring[stage].v, v, keys, share.first_column, problem.out.columns());
    }
    commit_copies();
  };

  look_up();
  fetch_queries(header.q, share);
  commit_copies();
#pragma unroll 1
  for (int stage = 0; stage < Stages; ++stage) fetch(stage);
  let_next_kernel_start();
  if (threadIdx.x < kRows) header.targets[threadIdx.x] = target_of(share, threadIdx.x);
  wait_for_copies<Stages>();
  __syncthreads();
  if constexpr (sizeof(S) == 1) {
    shuffle_queries(header.q);
    __syncthreads();
  }

  // A thread has two rows, and the second is often padding for the whole warp.
  const auto each_row = [&](auto action) {
    action(0);
    if (share.rows > kRows / 2) action(1);
  };
  const Query queries[2] = {share.query(fragment_row(0)), share.query(fragment_row(1))};
  const bool is_biased = scoring.softcap != 0 || scoring.alibi.data || scoring.mask.data;
  float mixed[1][Columns / 8][4] = {}, sum[2] = {}, top[2] = {-infinity(), -infinity()};

#pragma unroll 1
  for (int start = first, stage = 0; start < share.end; start += hop) {
    float scores[1][N][4] = {};
    wait_for_copies<Stages - 1>();
    __syncwarp();
    add_dots(scores, header.q, 0, own.ring[stage].k, 0);

    const int last = start + Keys - 1;
    const bool has_edge = last >= share.end || share.first_position - last < scoring.nearest ||
                          share.end - 1 - start > scoring.farthest;
    each_row([&](int r) {
      const auto score = [&](int i) -> float& { return row_element(scores, r, i); };
      const auto key = [&](int i) { return start + fragment_column(i); };
      if (!is_biased) {
#pragma unroll
        for (int i = 0; i < 2 * N; ++i) score(i) *= scoring.scale;
      } else {
        scoring.bias<2 * N>(queries[r], share.end, score, key);
      }
      if (has_edge) scoring.hide<2 * N>(queries[r].position, share.end, score, key);

      float largest = top[r];
#pragma unroll
      for (int i = 0; i < 2 * N; ++i) largest = fmaxf(largest, score(i));
      largest = warp_reduce(largest, Max(), 4);
      const float shift = shift_for(largest), decay = weight_of(top[r], shift);
      top[r] = largest;
      sum[r] *= decay;
#pragma unroll
      for (int i = 0; i < 2 * N; ++i) sum[r] += score(i) = weight_of(score(i), shift);
#pragma unroll
      for (int i = 0; i < Columns / 4; ++i) row_element(mixed, r, i) *= decay;
    });
    add_product<T>(mixed, scores, own.ring[stage].v, 0);

    __syncwarp();
    fetch(stage);
    stage = stage + 1 == Stages ? 0 : stage + 1;
  }

  // Every copy has been waited for, so the ring is free.
  each_row([&](int r) {
    const int row = fragment_row(r);
    const float total = warp_reduce(sum[r], Sum(), 4);
    if (lane_id() % 4 == 0) own.partial.top[row] = top[r], own.partial.sum[row] = total;
#pragma unroll
    for (int i = 0; i < Columns / 4; ++i) {
      own.partial.values[row][product_column<S>(i)] = row_element(mixed, r, i);
    }
  });
  __syncthreads();
  merge_warps<Columns>(share, header.targets,
                       [&](int w) -> const Partial<Columns>& { return spaces[w].partial; });
}
