// The f32 scales of a product's operands.
#pragma once

#include <kernelgauge/kernel.cuh>

namespace kg {

// An operand's scales, [rows >> shift, steps along K]. With no array they are all one.
struct Scales {
  Tensor<const float> values;
  i64 shift;

  KG_INLINE const float* of_row(i64 row) const {
    return values.row({0, 0, lesser(row >> shift, values.shape[2] - 1)});
  }
  KG_INLINE i64 offset(int step) const {
    return lesser(step, int(values.shape[3]) - 1) * values.stride[3];
  }
  KG_INLINE float at(i64 row, int step) const {
    return values.data ? of_row(row)[offset(step)] : 1;
  }
};

struct Scaling {
  Scales left, right;
  float factor;
};

}  // namespace kg
