// Some rows of weights times a few vectors, for weights in blocks of any size and alignment.
//
// The time goes to reading the weights. A block copies them to shared memory some steps ahead, in
// long runs of aligned chunks, and the vectors with them, so that no warp waits for a load of its
// own. In a step, a warp takes sixteen rows and one turn of K. A lane decodes whole blocks in
// registers, as matmul_lanes.cuh describes.
#pragma once

#include "matmul_lanes.cuh"
#include "matmul_problem.cuh"
#include "matmul_warps.cuh"

namespace kg {

template <class Number>
KG_INLINE Number over_power_of_two(Number number, int power) {
  return number >> (__ffs(power) - 1);
}

// How a block is divided; matmul_stream.py chooses it. A stage of shared memory has a line for
// each row, then one for each vector. The first three numbers are powers of two, and `last_stage`
// is an offset.
struct Staging {
  int rows, turns, vectors, stages, row_bytes, vector_bytes, stage_bytes, last_stage;

  KG_INLINE i64 tiles(i64 all_rows) const { return over_power_of_two(all_rows + rows - 1, rows); }
};

// One row on its way to shared memory, by two lanes for each turn of a step. A line of bytes keeps
// the row's misalignment, and so starts up to 15 bytes early.
template <class Element, int TurnBytes>
class RowStream {
 public:
  KG_INLINE RowStream(const Staging& staging, const Matrix<Element>& matrix, i64 top)
      : matrix_(matrix), lanes_(2 * staging.turns), length_(staging.turns * kTurnLength) {
    const int row = over_power_of_two(threadIdx.x, lanes_);
    mine_ = (threadIdx.x & (lanes_ - 1)) * kWidth;
    line_ = row * staging.row_bytes;
    start_ = matrix.at(top + row, 0);
    exists_ = top + row < matrix.rows;
    aligned_ = matrix.k_stride == 1 && (kIsBytes || is_aligned(start_));
    const bool follows_a_row = matrix.row_stride == matrix.depth && top + row > 0;
    earliest_ = follows_a_row ? -matrix.depth : 0;
  }

  // Where a step starts in the line of any row.
  KG_INLINE u32 skew(const Element* row, int step) const {
    return kIsBytes ? (u32(reinterpret_cast<u64>(row)) + step * length_) % 16 : 0;
  }

  // Past the row's end come zeros, which every format decodes as zero. Rows past the edge are left
  // as they are, for their results are not stored.
  KG_INLINE void copy(u8* stage, int step) const {
    if (!exists_) return;
    const int early = skew(start_, step);
    const int first = step * length_ - early, end = (early + length_ + kWidth - 1) & -kWidth;
    Element* line = reinterpret_cast<Element*>(stage + line_);
    if (aligned_ && first >= earliest_ && first + end <= matrix_.depth) {
      const Element* source = start_ + first + mine_;
      const u32 stride = lanes_ * kWidth;
#pragma unroll
      for (int i = 0; i < kMostChunks; ++i, source += stride) {
        const u32 at = mine_ + i * stride;
        if (i < kFewestChunks || at < end) copy_async(line + at, source);
      }
      return;
    }
#pragma unroll 1
    for (int at = mine_; at < end; at += lanes_ * kWidth) copy_edge(line + at, first + at);
  }

 private:
  static constexpr bool kIsBytes = sizeof(Element) == 1;
  static constexpr int kWidth = kVectorWidth<Element>, kTurnLength = TurnBytes / sizeof(Element);
  static constexpr int kFewestChunks = TurnBytes / (2 * 16);
  static constexpr int kMostChunks = ceil_div(TurnBytes + (kIsBytes ? 15 : 0), 2 * 16);

  KG_INLINE void copy_edge(Element* chunk, int first) const {
    if (first >= matrix_.depth) return store_vector(chunk, Vector<Element>{});
    if (aligned_ && first >= earliest_) {
      return copy_async(chunk, start_ + first,
                        lesser(matrix_.depth - first, kWidth) * sizeof(Element));
    }
#pragma unroll 8
    for (int i = 0; i < kWidth; ++i) {
      const bool exists = u32(first + i) < u32(matrix_.depth);
      chunk[i] = exists ? start_[(first + i) * matrix_.k_stride] : Element{};
    }
  }

  const Matrix<Element>& matrix_;
  const Element* start_;
  int lanes_, length_, mine_, line_, earliest_;
  bool exists_, aligned_;
};

// One vector on its way to shared memory. A chunk is left out after each lane's LaneDepth
// elements, which puts neighbouring lanes on different banks.
template <class T, int LaneDepth>
class VectorStream {
 public:
  static constexpr int kLaneBytes = LaneDepth * sizeof(T) + 16;

  template <class VectorAt>
  KG_INLINE VectorStream(const Staging& staging, int depth, int count, VectorAt vector)
      : lanes_(over_power_of_two(blockDim.x, staging.vectors)),
        length_(staging.turns * 4 * LaneDepth),
        depth_(depth) {
    const int number = over_power_of_two(threadIdx.x, lanes_);
    mine_ = number < count ? (threadIdx.x & (lanes_ - 1)) * 8 : length_;
    line_ = staging.rows * staging.row_bytes + number * staging.vector_bytes;
    start_ = vector(lesser(number, count - 1));
  }

  KG_INLINE void copy(u8* stage, int step) const {
#pragma unroll 1
    for (u32 at = mine_; at < length_; at += 8 * lanes_) {
      T* chunk = reinterpret_cast<T*>(stage + line_) + at + at / LaneDepth * 8;
      const u32 k = step * length_ + at;
      if (k < depth_) {
        copy_async(chunk, start_ + k);
      } else {
        store_vector(chunk, Vector<T>{});
      }
    }
  }

 private:
  const T* start_;
  u32 lanes_, length_, depth_, mine_, line_;
};

// For up to Columns vectors: 8, 16 or 32, or 2 where ScaledSums can take the weights.
template <class Weights, class T, int Columns>
struct Stream {
  using Element = typename Weights::Element;
  using Activation = T;
  static constexpr int kColumns = Columns;

  // The rows from `top` on, times `count` vectors. `vector(column)` is the aligned start of `depth`
  // dense elements, a multiple of a block's size. `store(row, column, sum)` gets each result.
  template <class VectorAt, class Store>
  KG_INLINE static void multiply(const Staging& staging, const Matrix<Element>& weights, i64 top,
                                 int depth, int count, VectorAt vector, Store store) {
    const RowStream<Element, 4 * kLaneBytes> rows(staging, weights, top);
    const Vectors vectors(staging, depth, count, vector);
    const int turns = ceil_div(depth, kTurnDepth);
    const int steps = over_power_of_two(turns + staging.turns - 1, staging.turns);
    const int warp = threadIdx.x / kWarpSize, turn = warp & (staging.turns - 1);
    const int g = threadIdx.x % kWarpSize / 4, place = 4 * turn + threadIdx.x % 4;
    const int first_row = 16 * over_power_of_two(warp, staging.turns);
    const int first_vector = staging.rows * staging.row_bytes + place * Vectors::kLaneBytes;

    Choose<Columns == 2, ScaledSums<Weights>, ScaledWeights<Weights, T, ceil_div(Columns, 8)>> tile;
    u32 stage = 0;
    // The first times round only copy.
#pragma unroll 1
    for (int ahead = 0, step = 1 - staging.stages; step < steps; ++step, ++ahead) {
      if (step >= 0) wait_for_step(staging.stages);
      if (ahead < steps) {
        rows.copy(dynamic_shared() + stage, ahead);
        vectors.copy(dynamic_shared() + stage, ahead);
      }
      commit_copies();
      stage = stage == staging.last_stage ? 0 : stage + staging.stage_bytes;
      if (step < 0 || step * staging.turns + turn >= turns) continue;

      // The stage to be filled next is this step's.
      const u8* lines = dynamic_shared() + stage;
      u32 words[2][kLaneWords + 1] = {}, skews[2];
#pragma unroll
      for (int i = 0; i < 2; ++i) {
        const int row = first_row + 8 * i + g;
        const u32 start = rows.skew(weights.at(top + row, 0), step) + place * kLaneBytes;
        load_words(words[i], lines + row * staging.row_bytes, start);
        skews[i] = start % 4;
      }
#pragma unroll
      for (int i = 0; i < Weights::kLaneBlocks; ++i) {
        tile.add({HeldBytes{words[0], i * Weights::kBytes, skews[0]}},
                 {HeldBytes{words[1], i * Weights::kBytes, skews[1]}},
                 lines + first_vector + i * Weights::kSize * sizeof(T), staging.vector_bytes,
                 count);
      }
    }
    tile.finish();
    add_up_warps(tile.sums, warp - turn, staging.turns, count, [&](int i, int j, float sum) {
      if (top + first_row + i < weights.rows) store(top + first_row + i, j, sum);
    });
  }

 private:
  static constexpr int kLaneDepth = Weights::kLaneBlocks * Weights::kSize;
  static constexpr int kLaneBytes = Weights::kLaneBlocks * Weights::kBytes;
  static constexpr int kLaneWords = ceil_div(kLaneBytes, 4), kTurnDepth = 4 * kLaneDepth;
  using Vectors = VectorStream<T, kLaneDepth>;

  // Until the oldest copies have landed, and every warp has left the previous step's stage.
  KG_INLINE static void wait_for_step(int stages) {
    if (stages == 2) wait_for_copies<0>();
    if (stages == 3) wait_for_copies<1>();
    wait_for_copies<2>();
    __syncthreads();
  }

  // The words that hold a lane's blocks, from byte `start` of a line.
  KG_INLINE static void load_words(u32* words, const u8* line, u32 start) {
    if constexpr (sizeof(Element) == 1) {
      const u32* aligned = reinterpret_cast<const u32*>(line) + start / 4;
#pragma unroll
      for (int i = 0; i <= kLaneWords; ++i) words[i] = aligned[i];
    } else {
#pragma unroll
      for (int i = 0; i < kLaneWords; ++i) {
        words[i] = load_vector<16>(line + start + i / 4 * 16).words[i % 4];
      }
    }
  }
};

}  // namespace kg
