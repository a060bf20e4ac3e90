// A team of threads that works on one row: part of a warp for a narrow row, else a whole block.
//
// Kernels built on this have two template arguments. A Width above 1 promises that every array has
// aligned, dense rows of whole vectors. Vectors is how many of them a thread keeps in registers
// between its passes over a row; with 0 it reads them again, and the row may have any length.
#pragma once

#include <kernelgauge/kernel.cuh>

namespace kg {

template <int N>
struct Floats {
  float values[N];

  KG_INLINE float& operator[](int i) { return values[i]; }
  KG_INLINE float operator[](int i) const { return values[i]; }
};

template <class T, int N>
KG_INLINE Floats<N> widened(const Vector<T, N>& vector) {
  Floats<N> floats;
  unpack(vector, floats.values);
  return floats;
}

// Calls `action(i)` for i from 0 to N - 1, unrolled so that arrays stay in registers.
template <int N, class Action>
KG_INLINE void unrolled(Action action) {
#pragma unroll
  for (int i = 0; i < N; ++i) action(i);
}

struct Team {
  int size, member;
  i64 number;

  KG_INLINE explicit Team(int threads) : size(threads), member(threadIdx.x), number(blockIdx.x) {
    if (size <= kWarpSize) {
      number = (number * blockDim.x + threadIdx.x) >> (__ffs(size) - 1);
      member &= size - 1;
    }
  }

  // Every thread of the block must call these, even one whose team has no row.
  template <class Combine>
  KG_INLINE float reduce(float value, Combine combine) const {
    return size > kWarpSize ? block_reduce(value, combine) : warp_reduce(value, combine, size);
  }
  KG_INLINE float sum(float value) const { return reduce(value, Sum()); }
};

// One thread's share of a row. It is empty past the last row.
template <int Width, int Vectors>
struct Share {
  RowIndex at;
  i64 columns;
  int first, step;

  KG_INLINE Share(const Team& team, const Layout& layout, i64 row)
      : at(layout.locate(row)),
        columns(row < layout.rows() ? layout.columns() : 0),
        first(team.member * Width),
        step(team.size * Width) {}

  // Calls `action(slot, column)` for each vector.
  template <class Action>
  KG_INLINE void each(Action action) const {
    if constexpr (Vectors > 0) {
      unrolled<Vectors>([&](int slot) {
        if (first + slot * step < int(columns)) action(slot, i64(first + slot * step));
      });
    } else {
#pragma unroll 4
      for (i64 column = first; column < columns; column += step) action(0, column);
    }
  }

  template <class T>
  KG_INLINE void store(const Tensor<T>& out, i64 column, const Floats<Width>& floats) const {
    store_vector(out.row(at) + column * (Width > 1 ? 1 : out.stride[3]), pack<T>(floats.values));
  }
};

// A thread's share of one array's row. An array of one axis serves every row.
template <class T, int Width, int Vectors>
struct Row {
  const T* data;
  i64 stride;
  Vector<T, Width> held[greater(Vectors, 1)] = {};

  template <class AnyShare>
  KG_INLINE Row(const AnyShare& share, const Tensor<const T>& tensor)
      : data(tensor.row(share.at)), stride(Width > 1 ? 1 : tensor.stride[3]) {
    if constexpr (Vectors > 0) share.each([&](int slot, i64 column) { held[slot] = load(column); });
  }

  KG_INLINE Floats<Width> operator()(int slot, i64 column) const {
    return widened(Vectors > 0 ? held[slot] : load(column));
  }

 private:
  KG_INLINE Vector<T, Width> load(i64 column) const {
    return load_vector<Width>(data + column * stride);
  }
};

}  // namespace kg
