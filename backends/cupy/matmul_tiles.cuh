// The tensor-core main loop of a block, for any kernel that can fill tiles in shared memory.
//
// An operand's tile has one 128-byte line for each of its rows: 64 f16 or bf16 values along K, or
// 128 fp8 values. (The rows of the right operand are the columns of the result.) A transposed
// tile, for 16-bit elements only, is made of panels of 64 rows, with one line for each k.
//
// A loader fills tiles, and is all that differs between dense, quantized and gathered operands:
//
//   struct Loader {
//     using Element = f16;                        // what the tile holds
//     static constexpr bool kTransposed = false;
//     void load(u8* tile, int step);              // by all the block's threads
//   };
//
// `load` is called once for each step along K, in order and some steps ahead. It writes every
// `tile_chunk`, with copy_async or plain stores, and zeros past the end of K.
#pragma once

#include <kernelgauge/kernel.cuh>
#include <kernelgauge/warpgroup.cuh>

namespace kg {

constexpr int kLineBytes = 128, kChunksPerLine = 8, kPanelRows = 64;

// The elements along K in one tile.
template <class Element>
constexpr int kTileDepth = kLineBytes / sizeof(Element);

// Where 16 bytes of a line lie. The swizzle spreads a column over all the banks; it is the one
// that wgmma expects.
KG_INLINE u8* tile_chunk(u8* tile, int line, int chunk) {
  return tile + line * kLineBytes + (chunk ^ (line & 7)) * 16;
}

// A block's tile of the result, and how its warps divide it. Launch with kThreads threads and
// Stages * (Rows + Columns) * 128 bytes of shared memory.
template <int Rows, int Columns, int WarpsDown, int WarpsAcross, int Stages>
struct Tiling {
  static constexpr int kRows = Rows, kColumns = Columns, kStages = Stages;
  static constexpr int kWarpsAcross = WarpsAcross, kThreads = WarpsDown * WarpsAcross * kWarpSize;
  static constexpr int kWarpRows = Rows / WarpsDown, kWarpColumns = Columns / WarpsAcross;
  static constexpr int kStageBytes = (Rows + Columns) * kLineBytes;
  static constexpr bool kWarpgroups = false;
  static_assert(kWarpRows % 16 == 0 && kWarpColumns % 16 == 0, "a warp takes 16x16 pieces");
};

// With wgmma, on sm_90 only. Rows is 64 or 128, Columns is 128 or 256 (128 for fp8), and there
// are 2 * Rows threads.
template <int Rows, int Columns, int Stages>
struct WarpgroupTiling : Tiling<Rows, Columns, Rows / 16, 1, Stages> {
  static constexpr bool kWarpgroups = true;
  static_assert(Stages >= 3, "one stage is loaded while two are multiplied");
};

// One thread's part of the block's tile.
template <class Shape>
struct Accumulator {
  static constexpr int kDown = Shape::kWarpRows / 16, kAcross = Shape::kWarpColumns / 8;

  float values[kDown][kAcross][4] = {};

  KG_INLINE static int warp_row() {
    return threadIdx.x / kWarpSize / Shape::kWarpsAcross * Shape::kWarpRows;
  }
  KG_INLINE static int warp_column() {
    return threadIdx.x / kWarpSize % Shape::kWarpsAcross * Shape::kWarpColumns;
  }

  KG_INLINE void add(const Accumulator& other) {
#pragma unroll
    for (int i = 0; i < kDown * kAcross * 4; ++i) {
      values[i / 4 / kAcross][i / 4 % kAcross][i % 4] +=
          other.values[i / 4 / kAcross][i / 4 % kAcross][i % 4];
    }
  }

  // Calls action(row, column, float (&)[4]) for each four columns of the tile. They go through
  // shared memory first, so that neighbouring threads get neighbouring columns.
  template <class Action>
  KG_INLINE void for_each_four(Action action) const {
    static_assert(Shape::kRows * Shape::kColumns * 4 <= Shape::kStages * Shape::kStageBytes,
                  "the result must fit where the stages were");
    const auto at = [](int row, int column) {
      const int swizzle = row % 4 * 8 % Shape::kColumns;
      return dynamic_shared<float>() + row * Shape::kColumns + (column ^ swizzle);
    };
    const int lane = threadIdx.x % kWarpSize;
    const int first_row = warp_row() + lane / 4, first_column = warp_column() + lane % 4 * 2;
    __syncthreads();
#pragma unroll
    for (int i = 0; i < kDown * 2; ++i) {
#pragma unroll
      for (int j = 0; j < kAcross; ++j) {
        const float* pair = values[i / 2][j] + i % 2 * 2;
        *reinterpret_cast<float2*>(at(first_row + 8 * i, first_column + 8 * j)) = {pair[0],
                                                                                   pair[1]};
      }
    }
    __syncthreads();
#pragma unroll 2
    for (int i = 4 * threadIdx.x; i < Shape::kRows * Shape::kColumns; i += 4 * Shape::kThreads) {
      const int row = i / Shape::kColumns, column = i % Shape::kColumns;
      float four[4];
      unpack(load_vector<4>(at(row, column)), four);
      action(row, column, four);
    }
  }
};

// Loads 16 rows by one quarter of the tile's depth, in the order that mma wants that operand in.
template <bool Transposed, bool IsLeft>
KG_INLINE void load_fragment(u32 (&words)[4], u8* tile, int first_row, int quarter) {
  const int lane = threadIdx.x % kWarpSize, low = lane / 8 % 2, high = lane / 16;
  const int row = first_row + 8 * (IsLeft ? low : high),
            chunk = 2 * quarter + (IsLeft ? high : low);
  if constexpr (Transposed) {
    const int line = row / kPanelRows * kPanelRows + 8 * chunk + lane % 8;
    load_matrices<true>(words, tile_chunk(tile, line, row % kPanelRows / 8));
  } else {
    load_matrices(words, tile_chunk(tile, row + lane % 8, chunk));
  }
}

template <class Left, class Right, class Shape>
KG_INLINE void multiply_by_warps(Accumulator<Shape>& sums, u8* left, u8* right) {
  using Sums = Accumulator<Shape>;
#pragma unroll
  for (int quarter = 0; quarter < 4; ++quarter) {
    u32 a[Sums::kDown][4];
#pragma unroll
    for (int i = 0; i < Sums::kDown; ++i) {
      load_fragment<Left::kTransposed, true>(a[i], left, Sums::warp_row() + 16 * i, quarter);
    }
#pragma unroll
    for (int j = 0; j < Sums::kAcross; j += 2) {
      u32 b[4];
      load_fragment<Right::kTransposed, false>(b, right, Sums::warp_column() + 8 * j, quarter);
#pragma unroll
      for (int i = 0; i < Sums::kDown; ++i) {
        mma<typename Left::Element, typename Right::Element>(sums.values[i][j], a[i], b[0], b[1]);
        mma<typename Left::Element, typename Right::Element>(sums.values[i][j + 1], a[i], b[2],
                                                             b[3]);
      }
    }
  }
}

// Only starts the products. Without `accumulate` they replace the sums.
template <class Left, class Right, class Shape>
KG_INLINE void multiply_by_warpgroups(Accumulator<Shape>& sums, u8* left, u8* right,
                                      bool accumulate) {
  constexpr int kPanelBytes = kPanelRows * kLineBytes;
  constexpr int kLeftQuarter = Left::kTransposed ? kPanelBytes / 4 : kLineBytes / 4;
  constexpr int kRightQuarter = Right::kTransposed ? kPanelBytes / 4 : kLineBytes / 4;
  // The shuffle tells the compiler that a warp agrees on this, so descriptors stay uniform.
  left += __shfl_sync(kAllLanes, threadIdx.x / (4 * kWarpSize), 0) * kPanelBytes;
  begin_products();
#pragma unroll
  for (int quarter = 0; quarter < 4; ++quarter) {
    warpgroup_mma<typename Left::Element, typename Right::Element, Left::kTransposed,
                  Right::kTransposed>(
        sums.values[0], describe_tile(left + quarter * kLeftQuarter, kPanelBytes),
        describe_tile(right + quarter * kRightQuarter, kPanelBytes), accumulate || quarter > 0);
  }
  commit_products();
}

// Adds `steps` tiles' products into `sums`. fp8 tensor cores keep only 14 bits of a running sum, so
// there each tile of 128 terms starts from zero and is added in f32: `accumulate="fp8"`.
template <class Shape, class Left, class Right>
KG_INLINE void multiply_tiles(Accumulator<Shape>& sums, Left& left, Right& right, int steps) {
  constexpr bool kIsFp8 = sizeof(typename Left::Element) == 1;
  // A wgmma may still be reading the previous stage, which then cannot be filled yet.
  constexpr int kAhead = Shape::kStages - (Shape::kWarpgroups && !kIsFp8 ? 2 : 1);
  const auto left_tile = [](int step) {
    return dynamic_shared() + u32(step) % Shape::kStages * Shape::kStageBytes;
  };
  const auto right_tile = [&](int step) { return left_tile(step) + Shape::kRows * kLineBytes; };
  const auto load = [&](int step) {
    if (step < steps) {
      left.load(left_tile(step), step);
      right.load(right_tile(step), step);
    }
    commit_copies();
  };

#pragma unroll 1
  for (int step = 0; step < kAhead; ++step) load(step);
  [[maybe_unused]] Accumulator<Shape> part;
#pragma unroll 1
  for (int step = 0; step < steps; ++step) {
    Accumulator<Shape>& target = kIsFp8 ? part : sums;
    wait_for_copies<kAhead - 1>();
    if constexpr (Shape::kWarpgroups) {
      publish_to_warpgroups();
      __syncthreads();
      multiply_by_warpgroups<Left, Right>(target, left_tile(step), right_tile(step), !kIsFp8);
      load(step + kAhead);
      if constexpr (kIsFp8) {
        finish_products(part.values[0]);
      } else {
        wait_for_products<1>();
      }
    } else {
      __syncthreads();
      load(step + kAhead);
      if constexpr (kIsFp8) part = {};
      multiply_by_warps<Left, Right>(target, left_tile(step), right_tile(step));
    }
    if constexpr (kIsFp8) sums.add(part);
  }
  if constexpr (Shape::kWarpgroups && !kIsFp8) finish_products(sums.values[0]);
}

}  // namespace kg
