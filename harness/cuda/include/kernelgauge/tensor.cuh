// Arrays as kernel parameters. Each has four axes, padded on the left with size 1, and strides
// that count elements.
#pragma once

#include <kernelgauge/convert.cuh>

namespace kg {

// A position along the three leading axes.
struct RowIndex {
  i64 i0, i1, i2;
};

// Returns index % size and leaves index / size. A 64-bit division is some hundred instructions,
// so it is avoided where it can be.
KG_INLINE i64 take_digit(i64& index, i64 size) {
  if (size == 1) return 0;
  const i64 whole = index;
  index = (whole | size) >> 32 ? i64(u64(whole) / u64(size)) : i64(u32(whole) / u32(size));
  return whole - index * size;
}

struct Layout {
  i64 shape[4];
  i64 stride[4];

  KG_INLINE i64 rows() const { return shape[0] * shape[1] * shape[2]; }
  KG_INLINE i64 columns() const { return shape[3]; }
  KG_INLINE i64 size() const { return rows() * columns(); }

  // Where the row-th row lies, counting in row-major order.
  KG_INLINE RowIndex locate(i64 row) const {
    if (shape[0] * shape[1] == 1) return {0, 0, row};
    const i64 i2 = take_digit(row, shape[2]), i1 = take_digit(row, shape[1]);
    return {row, i1, i2};
  }

  KG_INLINE i64 offset(i64 i0, i64 i1, i64 i2, i64 i3 = 0) const {
    return i0 * stride[0] + i1 * stride[1] + i2 * stride[2] + i3 * stride[3];
  }
  KG_INLINE i64 offset(RowIndex row) const { return offset(row.i0, row.i1, row.i2); }
};

// Python's None arrives with a null `data`.
template <class T>
struct Tensor : Layout {
  T* data;

  KG_INLINE T* row(RowIndex index) const { return data + offset(index); }
  KG_INLINE T& operator()(i64 i0, i64 i1, i64 i2, i64 i3) const {
    return data[offset(i0, i1, i2, i3)];
  }
};

// A tensor whose dtype is known only at run time. For a mask or an output that is touched once,
// a uniform branch costs less than compiling one more instance of the kernel.
struct AnyTensor : Layout {
  void* data;
  DType dtype;

  // Calls `action` with `data` as a pointer to f32, f16 or bf16, which the dtype must be.
  template <class Action>
  KG_INLINE void visit(Action action) const {
    if (dtype == DType::kF32) {
      action(static_cast<f32*>(data));
    } else if (dtype == DType::kF16) {
      action(static_cast<f16*>(data));
    } else {
      action(static_cast<bf16*>(data));
    }
  }

  KG_INLINE float load(i64 at) const {
    float value;
    visit([&](auto* typed) { value = to_float(typed[at]); });
    return value;
  }

  KG_INLINE void store(i64 at, float value) const {
    visit([&](auto* typed) { assign(typed[at], value); });
  }

 private:
  template <class T>
  KG_INLINE static void assign(T& element, float value) {
    element = from_float<T>(value);
  }
};

// A Python list of at most Capacity arrays. Declare the parameter `const __grid_constant__`, or
// each thread copies it. All parameters together may take 32,764 bytes, and a tensor takes 72.
template <class T, int Capacity>
struct TensorList {
  Tensor<T> items[Capacity];
  i64 count;
};

}  // namespace kg
