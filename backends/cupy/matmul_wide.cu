// Large f16, bf16 and fp8 products on Hopper, of operands with dense, aligned rows along K.
//
// A block stays on its multiprocessor and takes one tile of 128 by 256 after another, each of its
// two warpgroups 64 rows. The copies run on across the end of a tile, so the next one's first steps
// arrive while this one is stored. The warpgroups take turns to copy a whole step. A thread then
// has no later copy in flight when it comes to the fence that wgmma needs, which orders all of its
// earlier accesses. matmul_tiles.cuh describes a step's layout in shared memory.

#include "matmul_problem.cuh"
#include "matmul_scales.cuh"
#include "matmul_tiles.cuh"

using namespace kg;

constexpr int kRows = 128, kColumns = 256, kStages = 4, kThreads = 256, kGroupThreads = 128;
constexpr int kStageBytes = (kRows + kColumns) * kLineBytes;
using Sums = float[kColumns / 8][4];

// A block numbers its steps from its first tile's first.
KG_INLINE u8* stage_of(u32 number) { return dynamic_shared() + number % kStages * kStageBytes; }

// The shuffle tells the compiler that a warp agrees on this, so descriptors stay uniform.
KG_INLINE u32 warpgroup() { return __shfl_sync(kAllLanes, threadIdx.x / kGroupThreads, 0); }

// A thread's first chunk of an operand's tile, and the rows from there to the edge. It copies its
// chunks among the part-th Lines lines. Rows are less than 2^32 bytes apart.
template <class T>
struct Corner {
  static constexpr int kLinesAtOnce = kGroupThreads / kChunksPerLine;

  const T* data;
  int rows;

  template <int Lines>
  KG_INLINE void copy_whole(u8* chunk, u32 k, u32 stride, int part) const {
#pragma unroll
    for (int line = part * Lines; line < (part + 1) * Lines; line += kLinesAtOnce) {
      copy_async(chunk + line * kLineBytes, at(line, k, stride));
    }
  }

  // Zeros follow `count` elements. Rows past the edge are left as they are, for their results are
  // not stored.
  template <int Lines>
  KG_INLINE void copy_edge(u8* chunk, u32 k, u32 stride, int part, int count) const {
#pragma unroll 1
    for (int line = part * Lines; line < lesser((part + 1) * Lines, rows); line += kLinesAtOnce) {
      if (count > 0) {
        copy_async(chunk + line * kLineBytes, at(line, k, stride), count * sizeof(T));
      } else {
        store_vector(chunk + line * kLineBytes, Vector<u8>{});
      }
    }
  }

  KG_INLINE const u8* at(u32 line, u32 k, u32 stride) const {
    return reinterpret_cast<const u8*>(data + k) + u64(line) * u32(stride * sizeof(T));
  }
};

// Copies the steps of a block's tiles, in order.
template <class T>
class Feed {
 public:
  KG_INLINE Feed(const Operands<T>& operands, const AnyTensor& out, u32 tiles)
      : operands_(operands), out_(out), tiles_(tiles), group_(warpgroup()) {
    open(blockIdx.x);
  }

  // Starts one of Parts shares of the present step. After the last, the next step is the present.
  template <int Parts>
  KG_INLINE void copy(int part) {
    if (number_ % 2 == group_) {
      u8* left = tile_chunk(stage_of(number_), first_line(), threadIdx.x % kChunksPerLine);
      u8* right = left + kRows * kLineBytes;
      if (k_ < whole_depth_) {
        left_.template copy_whole<kRows / Parts>(left, k_, operands_.left.stride[2], part);
        right_.template copy_whole<kColumns / Parts>(right, k_, operands_.right.stride[2], part);
      } else if (tile_ < tiles_) {
        const int count = lesser(depth() - k_ - first_k(), kVectorWidth<T>);
        left_.template copy_edge<kRows / Parts>(left, k_, operands_.left.stride[2], part, count);
        right_.template copy_edge<kColumns / Parts>(right, k_, operands_.right.stride[2], part,
                                                    count);
      }
      commit_copies();
    }
    if (part < Parts - 1) return;
    ++number_;
    k_ += kTileDepth<T>;
    if (k_ >= depth() && tile_ < tiles_) open(tile_ + gridDim.x);
  }

  // By all threads. The next barrier makes this step readable.
  KG_INLINE void publish(u32 number) const {
    if (number % 2 != group_) return;
    wait_for_copies();
    publish_to_warpgroups();
  }

 private:
  KG_INLINE static int first_line() { return threadIdx.x % kGroupThreads / kChunksPerLine; }
  KG_INLINE static int first_k() { return threadIdx.x % kChunksPerLine * kVectorWidth<T>; }
  KG_INLINE int depth() const { return operands_.left.columns(); }

  KG_INLINE void open(u32 tile) {
    tile_ = tile;
    k_ = whole_depth_ = 0;
    if (tile >= tiles_) return;
    const Block<T, kRows, kColumns> block(operands_, out_, tile);
    const auto corner = [](const Matrix<T>& matrix) {
      return Corner<T>{matrix.data + first_line() * matrix.row_stride + first_k(),
                       int(lesser(matrix.rows, kColumns)) - first_line()};
    };
    left_ = corner(block.left);
    right_ = corner(block.right);
    if (block.left.rows >= kRows && block.right.rows >= kColumns) {
      whole_depth_ = depth() / kTileDepth<T> * kTileDepth<T>;
    }
  }

  const Operands<T>& operands_;
  const AnyTensor& out_;
  const u32 tiles_, group_;
  u32 tile_, number_ = 0;
  int k_, whole_depth_;
  Corner<T> left_ = {}, right_ = {};
};

// Starts the product of a quarter of a step's depth, for this warpgroup's rows.
template <class A, class B, int Pieces>
KG_INLINE void start_quarter(float (&sums)[Pieces][4], u32 number, u32 group, int first_column,
                             int quarter, bool accumulate) {
  const u64 stage = move_tile(describe_tile(dynamic_shared(), 0), number % kStages * kStageBytes);
  const auto at = [&](u32 line) { return move_tile(stage, line * kLineBytes + 32 * quarter); };
  warpgroup_mma<A, B, false, false>(sums, at(group * kPanelRows), at(kRows + first_column),
                                    accumulate);
}

// One step of 16-bit operands. It ends while its products run, and the feed is two steps ahead.
template <class T, int CopyParts>
KG_INLINE void add_step(Sums& sums, Feed<T>& feed, u32 number, u32 group) {
  constexpr int kQuarters = 4 / CopyParts;
  feed.publish(number);
  __syncthreads();
#pragma unroll
  for (int part = 0; part < CopyParts; ++part) {
    begin_products();
#pragma unroll
    for (int i = 0; i < kQuarters; ++i) {
      start_quarter<T, T>(sums, number, group, 0, part * kQuarters + i, true);
    }
    commit_products();
    feed.template copy<CopyParts>(part);
  }
  wait_for_products<CopyParts>();
}

// The scales of a thread's two rows and two halves of columns, where they change with each step.
// The four lanes that share those rows load four steps between them, four steps ahead.
class StepScales {
 public:
  KG_INLINE StepScales(const Scaling& scaling, i64 top, i64 start)
      : scaling_(scaling), top_(top), start_(start) {
    fetch(0);
  }

  // Gives this step's, by half and row.
  KG_INLINE void take(int step, float (&factors)[2][2]) {
    if (step % 4 == 0) {
#pragma unroll
      for (int i = 0; i < 4; ++i) mine_[i] = down_[i % 2] * across_[i / 2];
      fetch(step + 4);
    }
#pragma unroll
    for (int i = 0; i < 4; ++i)
      factors[i / 2][i % 2] = __shfl_sync(kAllLanes, mine_[i], step % 4, 4);
  }

 private:
  KG_INLINE void fetch(int first) {
    const Scales &left = scaling_.left, &right = scaling_.right;
    const int row = threadIdx.x / kWarpSize * 16 + threadIdx.x % kWarpSize / 4;
    const int step = first + threadIdx.x % 4;
#pragma unroll
    for (int i = 0; i < 2; ++i) {
      down_[i] = left.of_row(top_ + row + 8 * i)[left.offset(step)];
      across_[i] = right.of_row(start_ + i * kColumns / 2)[right.offset(step)];
    }
  }

  const Scaling& scaling_;
  const i64 top_, start_;
  float down_[2], across_[2], mine_[4] = {};
};

struct NoStepScales {
  KG_INLINE NoStepScales(const Scaling&, i64, i64) {}
  KG_INLINE void take(int, float (&)[2][2]) {}
};

// One step of fp8, whose sums start from zero and are added in f32. Registers cannot hold them all
// beside the running ones, so it goes in two halves. The barrier comes while products run, and
// publishes the next step: one warpgroup can then add while the tensor cores serve the other. The
// feed is three steps ahead.
template <class A, class B, int CopyParts, class Factors>
KG_INLINE void add_fp8_step(Sums& sums, Feed<A>& feed, u32 number, u32 group, Factors& scales,
                            int step) {
  constexpr int kPieces = kColumns / 16;
  float part[kPieces][4], factors[2][2] = {{1, 1}, {1, 1}};
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    begin_products();
#pragma unroll
    for (int quarter = 0; quarter < 4; ++quarter) {
      start_quarter<A, B>(part, number, group, half * kColumns / 2, quarter, quarter > 0);
    }
    commit_products();
    if (half == 0) {
      feed.publish(number + 1);
      __syncthreads();
      scales.take(step, factors);
    }
    if (half < CopyParts) feed.template copy<CopyParts>(half);
    finish_products(part);
#pragma unroll
    for (int i = 0; i < 4 * kPieces; ++i) {
      sums[half * kPieces + i / 4][i % 4] += part[i / 4][i % 4] * factors[half][i % 4 / 2];
    }
  }
}

// What follows the stages in shared memory.
struct Results {
  static constexpr int kPassColumns = 64;

  float of_warp[kThreads / kWarpSize][16][kPassColumns], across[kColumns], down[kRows];
};

template <class T>
KG_INLINE void store_four(T* aligned, const float (&four)[4]) {
  store_vector(aligned, pack<T>(four));
}

// A warp's sums go through shared memory, 64 columns at a time, so that neighbouring lanes store
// neighbouring columns.
template <class T>
KG_INLINE void store_tile(const Sums& sums, const Block<T, kRows, kColumns>& block,
                          const AnyTensor& out, Results& results) {
  constexpr int kPassColumns = Results::kPassColumns, kPasses = kColumns / kPassColumns;
  const int warp = threadIdx.x / kWarpSize, lane = threadIdx.x % kWarpSize;
  const auto at = [&](u32 row, u32 column) {
    return &results.of_warp[warp][row][column ^ row % 4 * 8];
  };
  const int first_row = 16 * warp + lane / 16;
#pragma unroll 1
  for (int pass = 0; pass < kPasses; ++pass) {
#pragma unroll
    for (int known = 0; known < kPasses; ++known) {
      if (known != pass) continue;
#pragma unroll
      for (int i = 0; i < kPassColumns / 4; ++i) {
        const float* pair = sums[known * kPassColumns / 8 + i / 2] + i % 2 * 2;
        float* target = at(lane / 4 + i % 2 * 8, i / 2 * 8 + lane % 4 * 2);
        *reinterpret_cast<float2*>(target) = {pair[0], pair[1]};
      }
    }
    __syncwarp();
    const int column = pass * kPassColumns + lane % 16 * 4;
    const Vector<float> across = load_vector<4>(results.across + column);
    const auto read = [&](int row, float(&four)[4]) {
      unpack(load_vector<4>(at(row + lane / 16, lane % 16 * 4)), four);
#pragma unroll
      for (int i = 0; i < 4; ++i) four[i] *= results.down[first_row + row] * across[i];
    };
    const bool is_whole = block.left.rows >= 16 * (warp + 1) && block.right.rows >= column + 4;
    out.visit([&](auto* data) {
      auto* target = data + block.offset(first_row, column);
      const i64 stride = 2 * out.stride[2];
      float four[4];
      if (is_whole && out.stride[3] == 1 && stride % 4 == 0 &&
          is_aligned<4 * sizeof(*data)>(target)) {
#pragma unroll
        for (int row = 0; row < 16; row += 2, target += stride) {
          read(row, four);
          store_four(target, four);
        }
        return;
      }
#pragma unroll 1
      for (int row = 0; row < 16 && first_row + row < block.left.rows; row += 2, target += stride) {
        read(row, four);
        store_floats(target, out.stride[3], block.right.rows - column, four);
      }
    });
    __syncwarp();
  }
}

// With ScalesSteps, the right operand must have one scale for each 128 rows. A step's copies are
// started in CopyParts shares, each behind some of its products.
template <class A, class B, bool ScalesSteps, int CopyParts>
__global__ void __launch_bounds__(kThreads, 1)
    matmul_wide(const __grid_constant__ Operands<A> operands, const __grid_constant__ AnyTensor out,
                const __grid_constant__ Scaling scaling, u32 tiles) {
  constexpr bool kIsFp8 = sizeof(A) == 1;
  Results& results = *reinterpret_cast<Results*>(dynamic_shared() + kStages * kStageBytes);
  const u32 group = warpgroup();
  const int steps = ceil_div(int(operands.left.columns()), kTileDepth<A>);
  Feed<A> feed(operands, out, tiles);
#pragma unroll 1
  for (int ahead = 0; ahead < (kIsFp8 ? 3 : 2); ++ahead) {
    if (ahead == 2) {
      feed.publish(0);
      __syncthreads();
    }
    feed.template copy<1>(0);
  }

  u32 number = 0;
#pragma unroll 1
  for (u32 tile = blockIdx.x; tile < tiles; tile += gridDim.x) {
    const Block<A, kRows, kColumns> block(operands, out, tile);
    const i64 top = out.shape[2] - block.left.rows, start = out.shape[3] - block.right.rows;
    [[maybe_unused]] Choose<ScalesSteps, StepScales, NoStepScales> scales(scaling, top, start);
    const float down = ScalesSteps ? 1 : scaling.left.at(top + threadIdx.x % kRows, 0);
    const float across = ScalesSteps ? 1 : scaling.right.at(start + threadIdx.x, 0);
    Sums sums = {};
#pragma unroll 1
    for (int step = 0; step < steps; ++step, ++number) {
      if constexpr (kIsFp8) {
        add_fp8_step<A, B, CopyParts>(sums, feed, number, group, scales, step);
      } else {
        add_step<A, CopyParts>(sums, feed, number, group);
      }
    }
    results.across[threadIdx.x] = scaling.factor * across;
    if (threadIdx.x < kRows) results.down[threadIdx.x] = down;
    __syncthreads();
    if constexpr (!kIsFp8) finish_products(sums);
    store_tile(sums, block, out, results);
  }
}
