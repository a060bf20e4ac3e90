// Sixteen rows of weights times a few vectors, for weights in blocks of any size and alignment.
//
// The time goes to reading the weights. The warps take turns along K, and each copies its next
// turn to shared memory, 16 aligned bytes at a time, while it works on this one. A lane decodes
// whole blocks in registers and hands them to the tensor cores, which pair elements by lane and
// register: any order of K will do, since the vectors are loaded in the same one.
#pragma once

#include "blocks.cuh"
#include "matmul_problem.cuh"
#include "matmul_warps.cuh"

namespace kg {

constexpr int kStreamRows = 16;

// Plain f16 or bf16 weights, with the interface of Blocks.
template <class T>
struct Dense {
  using Element = T;
  static constexpr int kSize = 32, kBytes = 64;

  template <class, class Bytes>
  KG_INLINE static Vector<T, 4> halves(const Bytes& block, int first) {
    return {block.word(0, first / 2), block.word(0, first / 2 + 1)};
  }
};

// A block that starts at any byte of an aligned line.
struct StagedBytes {
  const u32* line;
  u32 start;

  KG_INLINE u32 word(int field, int index) const {
    const u32* words = line + (start + field) / 4 + index;
    return __funnelshift_r(words[0], words[1], (start + field) % 4 * 8);
  }
};

// One row on its way to shared memory. A line keeps the row's misalignment, so it has one chunk
// more than a turn needs.
template <class Element, int TurnBytes>
class RowStream {
 public:
  static constexpr int kLineBytes = TurnBytes + 16;

  // Past the edge this repeats the last row, whose results are not stored.
  KG_INLINE RowStream(const Matrix<Element>& matrix, int row)
      : matrix_(matrix), start_(matrix.at(lesser(row, matrix.rows - 1), 0)) {}

  KG_INLINE u32 skew() const {
    return matrix_.k_stride == 1 ? u32(reinterpret_cast<u64>(start_)) % 16 : 0;
  }

  // By four neighbouring lanes. Past the row's end come zeros, which every format decodes as zero.
  KG_INLINE void copy(u8* line, int turn) const {
    const int first = turn * int(TurnBytes / sizeof(Element)) - int(skew() / sizeof(Element));
    const int end = (skew() ? kLineBytes : TurnBytes) / sizeof(Element);
    Element* target = reinterpret_cast<Element*>(line);
    const int mine = threadIdx.x % 4 * kWidth;
    if (matrix_.k_stride == 1 && first >= 0 && first + end <= matrix_.depth) {
#pragma unroll
      for (int at = 0; at < kLineBytes / int(sizeof(Element)); at += 4 * kWidth) {
        if (at + mine < end) copy_async(target + at + mine, start_ + first + at + mine);
      }
      return;
    }
#pragma unroll 1
    for (int at = mine; at < end; at += 4 * kWidth) copy_edge(target + at, first + at);
  }

 private:
  static constexpr int kWidth = kVectorWidth<Element>;

  KG_INLINE void copy_edge(Element* chunk, int first) const {
    if (first >= matrix_.depth) return store_vector(chunk, Vector<Element>{});
    if (matrix_.k_stride == 1 && first >= 0) {
      return copy_async(chunk, start_ + first,
                        lesser(matrix_.depth - first, kWidth) * sizeof(Element));
    }
#pragma unroll 4
    for (int i = 0; i < kWidth; ++i) {
      const bool exists = u32(first + i) < u32(matrix_.depth);
      chunk[i] = exists ? start_[(first + i) * matrix_.k_stride] : Element{};
    }
  }

  const Matrix<Element>& matrix_;
  const Element* start_;
};

// In a turn, each of a row's four lanes takes LaneBlocks blocks. There are 8 * Groups vectors.
template <class Weights, class T, int LaneBlocks, int Groups>
struct Stream {
  using Element = typename Weights::Element;
  using Activation = T;
  static constexpr int kColumns = 8 * Groups, kBlocksOnSm = Groups == 1 ? 2 : 1;

  // `vector(column)` is the aligned start of `depth` dense elements, a multiple of a block's size.
  // `store(row, column, sum)` gets positions past the edges too.
  template <class VectorAt, class Store>
  KG_INLINE static void multiply(const Matrix<Element>& weights, int depth, VectorAt vector,
                                 Store store) {
    const int warp = threadIdx.x / kWarpSize, warps = blockDim.x / kWarpSize;
    const int g = threadIdx.x % kWarpSize / 4, t = threadIdx.x % 4;
    const int turns = ceil_div(depth, kTurnDepth);
    const Row upper(weights, g), lower(weights, g + 8);
    const auto line = [&](int stage, int row) {
      return dynamic_shared() + ((2 * warp + stage) * kStreamRows + row) * Row::kLineBytes;
    };
    const auto fetch = [&](int stage, int turn) {
      if (turn < turns) {
        upper.copy(line(stage, g), turn);
        lower.copy(line(stage, g + 8), turn);
      }
      commit_copies();
    };

    fetch(0, warp);
    const T* vectors[Groups];
#pragma unroll
    for (int j = 0; j < Groups; ++j) vectors[j] = vector(8 * j + g);
    float sums[1][Groups][4] = {};
    for (int turn = warp, stage = 0; turn < turns; turn += warps, stage ^= 1) {
      fetch(stage ^ 1, turn + warps);
      wait_for_copies<1>();
      __syncwarp();
#pragma unroll
      for (int i = 0; i < LaneBlocks; ++i) {
        const auto staged = [&](const Row& row, int number) {
          const u32* words = reinterpret_cast<const u32*>(line(stage, number));
          return StagedBytes{words, row.skew() + (4 * i + t) * Weights::kBytes};
        };
        // Past the end of K the weights are zeros, but the vectors' memory is not theirs.
        const int k = turn * kTurnDepth + (4 * i + t) * Weights::kSize;
        multiply_blocks(sums[0], staged(upper, g), staged(lower, g + 8), vectors, k, k < depth);
      }
      __syncwarp();
    }
    add_up_warps(sums, 0, warps, kColumns, store);
  }

 private:
  static constexpr int kTurnDepth = 4 * LaneBlocks * Weights::kSize;
  static constexpr int kTurnBytes = 4 * LaneBlocks * Weights::kBytes;
  static_assert(kTurnBytes % 16 == 0, "every turn of a row must have the same misalignment");
  using Row = RowStream<Element, kTurnBytes>;

  KG_INLINE static void multiply_blocks(float (&sums)[Groups][4], const StagedBytes& upper,
                                        const StagedBytes& lower, const T* (&vectors)[Groups],
                                        int k, bool exists) {
#pragma unroll
    for (int first = 0; first < Weights::kSize; first += 8) {
      Vector<T, 8> b[Groups] = {};
#pragma unroll
      for (int j = 0; j < Groups; ++j) {
        if (exists) b[j] = load_vector<8>(vectors[j] + k + first);
      }
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        const Vector<T, 4> above = Weights::template halves<T>(upper, first + 4 * half);
        const Vector<T, 4> below = Weights::template halves<T>(lower, first + 4 * half);
        const u32 a[4] = {above.words[0], below.words[0], above.words[1], below.words[1]};
#pragma unroll
        for (int j = 0; j < Groups; ++j) {
          mma<T>(sums[j], a, b[j].words[2 * half], b[j].words[2 * half + 1]);
        }
      }
    }
  }
};

}  // namespace kg
