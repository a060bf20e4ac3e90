// What brings a row to unit size, for the norms and their gradients.
#pragma once

#include "row_team.cuh"

namespace kg {

struct Statistics {
  float mean, inverse;

  KG_INLINE float normalized(float value) const { return (value - mean) * inverse; }
};

// Without Centred the mean is taken to be zero, which gives RMSNorm.
template <bool Centred, class T, int Width, int Vectors>
KG_INLINE Statistics measure(const Team& team, const Share<Width, Vectors>& share,
                             const Row<T, Width, Vectors>& row, float columns, float eps) {
  const auto mean_of = [&](auto term) {
    float sum = 0;
    share.each([&](int slot, i64 column) {
      const Floats<Width> values = row(slot, column);
      unrolled<Width>([&](int i) { sum += term(values[i]); });
    });
    return team.sum(sum) / columns;
  };
  const float mean = Centred ? mean_of([](float value) { return value; }) : 0.0f;
  const float variance = mean_of([&](float value) { return (value - mean) * (value - mean); });
  return {mean, rsqrtf(variance + eps)};
}

}  // namespace kg
