// Attention as its kernels see it, and its division among blocks.
//
// The queries of all heads that share a KV head are the rows of one matrix, with the head varying
// fastest, so K and V are read once for the whole group at any ratio. A block takes a tile of
// those rows, a chunk of V's columns, and one split of the keys that the rows can see.
#pragma once

#include "attention_scoring.cuh"

// The keys that a block takes at a time. Splits are whole multiples.
constexpr int kKeys = 64;

struct Problem {
  Stored q, k, v;
  // With several splits, these hold the state of each one, and the splits extend the batch axis.
  Stored out;
  Tensor<float> lse;
  Tensor<const float> sinks;
  // If present, axis 0 of k and v counts pages and axis 2 counts the slots of a page.
  Tensor<const int> page_table, lengths;
  Scoring scoring;
  int key_size, ratio, splits;
  float v_scale;
};

// A key's indices along axes 0 and 2 of k and v.
struct Place {
  u32 page, slot;
};

// One block's share. The grid is (KV heads x row tiles x batch, splits, column chunks).
struct Share {
  const Problem& problem;
  int batch, kv_head, first_row, rows, first_column;
  int first_position;  // of query 0
  int begin, end;      // of the keys

  KG_INLINE Share(const Problem& problem, int tile_rows, int tile_columns) : problem(problem) {
    const int queries = problem.q.shape[2], all_rows = queries * problem.ratio;
    const u32 kv_heads = problem.k.shape[1], tiles = ceil_div(all_rows, tile_rows);
    kv_head = blockIdx.x % kv_heads;
    batch = blockIdx.x / kv_heads / tiles;
    // Under a causal mask the last rows take longest, so they start first.
    first_row = (tiles - 1 - blockIdx.x / kv_heads % tiles) * tile_rows;
    rows = lesser(all_rows - first_row, tile_rows);
    first_column = blockIdx.z * tile_columns;

    const int keys = length();
    first_position = keys - queries;
    const int first = greater(query(0).position - problem.scoring.farthest, 0);
    const int last = lesser(query(rows - 1).position - problem.scoring.nearest + 1, keys);
    const int each = ceil_div(greater(last - first, 0), problem.splits * kKeys) * kKeys;
    begin = first + blockIdx.y * each;
    end = lesser(begin + each, last);
  }

  // All the rows of a KV head and all the keys that they see, which the kernel splits itself.
  KG_INLINE Share(const Problem& problem, int tile_columns) : problem(problem) {
    const u32 kv_heads = problem.k.shape[1];
    const int queries = problem.q.shape[2];
    kv_head = blockIdx.x % kv_heads;
    batch = blockIdx.x / kv_heads;
    first_row = 0;
    rows = queries * problem.ratio;
    first_column = blockIdx.z * tile_columns;
    end = length();
    first_position = end - queries;
    begin = greater(first_position - problem.scoring.farthest, 0);
  }

  KG_INLINE int length() const {
    return problem.lengths.data ? problem.lengths(0, 0, 0, batch) : problem.k.shape[2];
  }

  // Rows past the last repeat it, so that only stores need a check.
  KG_INLINE Query query(int row) const {
    const u32 at = first_row + lesser(row, rows - 1), index = at / u32(problem.ratio);
    const int head = (kv_head - int(index)) * problem.ratio + at;
    return {batch, head, int(index), first_position + int(index)};
  }

  KG_INLINE i64 query_offset(int row) const {
    const Query at = query(row);
    return problem.q.offset(batch, at.head, at.index);
  }

  // Of a key's row in k or v.
  template <bool MayBePaged = true>
  KG_INLINE i64 key_offset(const Stored& cache, int key) const {
    if (!MayBePaged || !problem.page_table.data) return cache.offset(batch, kv_head, key);
    return offset(cache, place(key));
  }

  KG_INLINE Place place(u32 key) const {
    if (!problem.page_table.data) return {u32(batch), key};
    const u32 slots = problem.k.shape[2], entry = key / slots;
    return {u32(problem.page_table(0, 0, batch, entry)), key - entry * slots};
  }

  KG_INLINE i64 offset(const Stored& cache, Place at) const {
    return cache.offset(at.page, kv_head, at.slot);
  }
};

// A block's unnormalized result, in shared memory.
template <int Rows, int Columns>
struct Outcome {
  // The padding spreads the rows of an mma fragment over the banks.
  alignas(16) float values[Rows][Columns + 8];
  float top[Rows], sum[Rows];
  i64 offsets[Rows];

  // By the whole block, once it has filled the first three.
  KG_INLINE void finish(const Share& share) {
    __syncthreads();
    if (int(threadIdx.x) < share.rows) normalize(share, threadIdx.x);
    __syncthreads();
    constexpr int kWidth = 8, kVectors = Columns / kWidth;
#pragma unroll 2
    for (int item = threadIdx.x; item < share.rows * kVectors; item += blockDim.x) {
      const int row = item / kVectors, column = item % kVectors * kWidth;
      float result[kWidth];
      unpack(load_vector<kWidth>(&values[row][column]), result);
#pragma unroll
      for (int i = 0; i < kWidth; ++i) result[i] *= sum[row];
      share.problem.out.store(offsets[row], share.first_column + column, result);
    }
  }

 private:
  // Writes the row's log-sum-exp, and leaves in `sum` the factor of its values.
  KG_INLINE void normalize(const Share& share, int row) {
    const Problem& problem = share.problem;
    const Query query = share.query(row);
    const bool has_sink = problem.sinks.data && blockIdx.y == 0;
    const float sink = has_sink ? problem.sinks(0, 0, 0, query.head) : -infinity();
    const float shift = shift_for(fmaxf(sink, top[row])), weight = weight_of(top[row], shift);
    const float total = weight_of(sink, shift) + sum[row] * weight;
    sum[row] = (total == 0 ? 0 : problem.v_scale / total) * weight;
    const i64 entry = blockIdx.y * problem.q.shape[0] + query.batch;
    offsets[row] = problem.out.offset(entry, query.head, query.index);
    if (problem.lse.data && share.first_column == 0) {
      problem.lse(0, entry, query.head, query.index) = shift + logf(total);
    }
  }
};
