// Rotary position embedding. One thread rotates one pair of a head, or copies two of the elements
// that are not rotated. It reads before it writes, so `out` may be `x`.
#include <kernelgauge/kernel.cuh>
using namespace kg;

template <class T>
__global__ void rope(Tensor<const T> x, Tensor<const f32> cos, Tensor<const f32> sin, Tensor<T> out,
                     bool interleaved) {
  i64 row = i64(blockIdx.x) * blockDim.x + threadIdx.x;
  const i64 pair = take_digit(row, (x.columns() + 1) / 2), pairs = cos.columns();
  if (row >= x.rows()) return;
  const RowIndex at = x.locate(row);

  const bool adjacent = interleaved || pair >= pairs;
  const i64 first = adjacent ? 2 * pair : pair;
  const i64 second = adjacent ? lesser(first + 1, x.columns() - 1) : pair + pairs;
  float real = to_float(x.row(at)[first * x.stride[3]]);
  float imaginary = to_float(x.row(at)[second * x.stride[3]]);
  if (pair < pairs) {
    const float c = cos(0, 0, at.i2, pair), s = sin(0, 0, at.i2, pair);
    const float turned = real * c - imaginary * s;
    imaginary = real * s + imaginary * c;
    real = turned;
  }
  out.row(at)[first * out.stride[3]] = from_float<T>(real);
  out.row(at)[second * out.stride[3]] = from_float<T>(imaginary);
}
