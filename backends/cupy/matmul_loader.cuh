// The loader of dense operands for matmul_tiles.cuh.
#pragma once

#include "matmul_problem.cuh"
#include "matmul_tiles.cuh"

namespace kg {

// Loads the first Rows rows of a matrix with any strides. It is fast where a tile's lines are dense
// and aligned in memory: along K, or with Transposed, along the rows.
template <class T, int Rows, int Threads, bool Transposed = false>
class DenseLoader {
 public:
  using Element = T;
  static constexpr bool kTransposed = Transposed;
  static_assert(!Transposed || (sizeof(T) == 2 && Rows % kPanelRows == 0), "see matmul_tiles.cuh");

  KG_INLINE explicit DenseLoader(const Matrix<T>& matrix)
      : data_(matrix.data),
        rows_(lesser(matrix.rows, Rows)),
        depth_(matrix.depth),
        between_lines_(Transposed ? matrix.k_stride : matrix.row_stride),
        along_line_(Transposed ? matrix.row_stride : matrix.k_stride),
        aligned_(along_line_ == 1 && between_lines_ % kWidth == 0 && is_aligned(data_)),
        whole_steps_(aligned_ && rows_ == Rows ? depth_ / kDepth : 0) {}

  KG_INLINE void load(u8* tile, int step) const {
    const int chunk = threadIdx.x % kChunksPerLine, first_line = threadIdx.x / kChunksPerLine;
    const T* corner = data_ + step * (kDepth * (Transposed ? between_lines_ : along_line_));
    if (step < whole_steps_) {
      const T* source = corner + first_line * between_lines_ + chunk * kWidth;
      u8* target = tile_chunk(tile, first_line, chunk);
#pragma unroll
      for (int line = 0; line < Rows; line += kLinesAtOnce) {
        copy_async(target + line * kLineBytes, source + outer(line) * between_lines_ + inner(line));
      }
      return;
    }
    const int depth = depth_ - step * kDepth;
#pragma unroll 1
    for (int line = first_line; line < Rows; line += kLinesAtOnce) {
      const int start = inner(line) + chunk * kWidth;
      const bool exists = outer(line) < (Transposed ? depth : rows_);
      const int count = exists ? (Transposed ? rows_ : depth) - start : 0;
      const T* source = corner + outer(line) * between_lines_ + start * along_line_;
      T* target = reinterpret_cast<T*>(tile_chunk(tile, line, chunk));
      if (aligned_ && count > 0) {
        copy_async(target, source, lesser(count, kWidth) * sizeof(T));
      } else {
        store_vector(target, load_strided<kWidth>(source, along_line_, count));
      }
    }
  }

 private:
  static constexpr int kWidth = kVectorWidth<T>, kDepth = kTileDepth<T>;
  static constexpr int kLinesAtOnce = Threads / kChunksPerLine;
  static_assert(Rows % kLinesAtOnce == 0 && kLinesAtOnce % 8 == 0, "threads must divide the tile");

  // Where a line starts in the matrix: across lines, and along them.
  KG_INLINE static int outer(int line) { return Transposed ? line % kPanelRows : line; }
  KG_INLINE static int inner(int line) { return Transposed ? line / kPanelRows * kPanelRows : 0; }

  const T* data_;
  int rows_, depth_;
  i64 between_lines_, along_line_;
  bool aligned_;
  int whole_steps_;
};

}  // namespace kg
