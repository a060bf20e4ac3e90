// Which part of a batched matrix product a block computes.
#pragma once

#include <kernelgauge/kernel.cuh>

namespace kg {

// Rows by K. The right operand is seen this way too, transposed.
template <class T>
struct Matrix {
  const T* data;
  i64 rows, row_stride, k_stride;
  int depth;

  KG_INLINE const T* at(i64 row, i64 k) const { return data + row * row_stride + k * k_stride; }

  // N elements along K, with zeros outside the matrix.
  template <int N>
  KG_INLINE Vector<T, N> along_k(int row, int k) const {
    return load_strided<N>(at(row, k), k_stride, row < rows ? depth - k : 0);
  }
  template <int N>
  KG_INLINE Vector<T, N> along_rows(int row, int k) const {
    return load_strided<N>(at(row, k), row_stride, k < depth ? rows - row : 0);
  }

  KG_INLINE bool has_aligned_rows() const {
    return k_stride == 1 && row_stride % kVectorWidth<T> == 0 && is_aligned(data);
  }
};

// Four axes each, with the batch axes broadcast. Entry h on axis 1 of the result uses entry
// h / repeat of an operand. K is cut into splits of `split_depth`, one for each blockIdx.y, whose
// results lie `split_stride` apart.
template <class T>
struct Operands {
  Tensor<const T> left, right;
  i64 left_repeat, right_repeat, split_depth, split_stride;
};

// A block's tile of Rows by Columns. Rows and columns count from the tile's corner.
template <class T, int Rows, int Columns>
class Block {
 public:
  Matrix<T> left, right;

  KG_INLINE Block(const Operands<T>& operands, const AnyTensor& out, u32 number = blockIdx.x)
      : out_(out) {
    // Tiles go down a band of rows before they go across, so that the blocks which run together
    // share operands in L2.
    constexpr u32 kBand = 16;
    const u32 down = ceil_div(out.shape[2], Rows), across = ceil_div(out.shape[3], Columns);
    i64 batch = number;
    const u32 tile = take_digit(batch, i64(down) * across);
    const i64 entry = take_digit(batch, out.shape[1]);
    i64 row = i64(tile) * Rows, column = 0;
    if (across > 1) {
      const u32 top = tile / across / kBand * kBand, height = lesser(down - top, kBand);
      row = i64(top + (tile - top * across) % height) * Rows;
      column = i64((tile - top * across) / height) * Columns;
    }
    const i64 k = blockIdx.y * operands.split_depth;
    const auto view = [&](const Tensor<const T>& whole, u32 repeat, i64 first) {
      return Matrix<T>{&whole(batch, u32(entry) / repeat, first, k), whole.shape[2] - first,
                       whole.stride[2], whole.stride[3],
                       int(lesser(whole.shape[3] - k, operands.split_depth))};
    };
    left = view(operands.left, operands.left_repeat, row);
    right = view(operands.right, operands.right_repeat, column);
    corner_ = out.offset(batch, entry, row, column) + blockIdx.y * operands.split_stride;
  }

  KG_INLINE i64 offset(int row, int column) const {
    return corner_ + row * out_.stride[2] + column * out_.stride[3];
  }

  // Stores neighbouring columns, leaving out those past the edge.
  template <int N>
  KG_INLINE void store(int row, int column, const float (&values)[N]) const {
    if (row >= left.rows) return;
    const i64 at = offset(row, column);
    out_.visit(
        [&](auto* data) { store_floats(data + at, out_.stride[3], right.rows - column, values); });
  }

 private:
  const AnyTensor& out_;
  i64 corner_;
};

}  // namespace kg
