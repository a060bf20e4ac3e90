// One AdamW step, in place. A thread updates one vector of each array. A Width above 1 promises
// that all four have aligned, dense rows of whole vectors.

#include "row_team.cuh"

using namespace kg;

// Worked out in float64 on the host, since 1 - beta^step cancels.
struct Coefficients {
  float beta1, rest1, beta2, rest2;  // rest is 1 - beta
  float kept;                        // of a parameter, after its decay
  float step_size, inverse_root_correction, eps;
};

template <class T, int Width>
__global__ void adamw(Tensor<T> param, Tensor<const T> grad, Tensor<T> m, Tensor<T> v,
                      Coefficients c) {
  i64 column = (i64(blockIdx.x) * blockDim.x + threadIdx.x) * Width;
  if (column >= param.size()) return;
  RowIndex at = {};
  if (param.rows() > 1) {
    i64 row = column;
    column = take_digit(row, param.columns());
    at = param.locate(row);
  }
  const auto place = [&](const auto& array) { return array.row(at) + column * array.stride[3]; };
  const auto load = [&](const auto& array) { return widened(load_vector<Width>(place(array))); };

  const Floats<Width> g = load(grad);
  Floats<Width> p = load(param), first = load(m), second = load(v);
  unrolled<Width>([&](int i) {
    first[i] = c.beta1 * first[i] + c.rest1 * g[i];
    second[i] = c.beta2 * second[i] + c.rest2 * g[i] * g[i];
    const float denominator = sqrtf(second[i]) * c.inverse_root_correction + c.eps;
    p[i] = p[i] * c.kept - c.step_size * __fdividef(first[i], denominator);
  });
  store_vector(place(param), pack<T>(p.values));
  store_vector(place(m), pack<T>(first.values));
  store_vector(place(v), pack<T>(second.values));
}
