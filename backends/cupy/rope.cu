// Rotates each pair (a, b) of the first R columns to (a cos - b sin, a sin + b cos), and copies
// the other columns.
//
// A thread takes two vectors of a row: Width pairs, or 2 * Width columns to copy. It does so for
// several heads, because the f32 tables are more bytes than a 16-bit row, and the heads share them.

#include <kernelgauge/kernel.cuh>

using namespace kg;

constexpr int kHeads = 4;

// A Width above 1 promises that x and out have aligned, dense rows, and that both R / 2 and the
// row's length are whole vectors. `slots` threads cover a row.
template <class T, int Width, bool Interleaved>
__global__ void __launch_bounds__(128) rope(Tensor<const T> x, Tensor<const float> cos,
                                            Tensor<const float> sin, Tensor<T> out, int slots) {
  i64 batch = i64(blockIdx.x) * blockDim.x + threadIdx.x;
  const i64 pair = take_digit(batch, slots) * Width;
  const i64 position = take_digit(batch, x.shape[2]);
  const i64 head = take_digit(batch, ceil_div(x.shape[1], kHeads)) * kHeads;
  if (batch >= x.shape[0]) return;

  const i64 half = cos.columns();
  const bool rotates = pair < half, adjacent = Interleaved || !rotates;
  const i64 column = adjacent ? 2 * pair : pair, gap = adjacent ? Width : half;
  const bool has_second = column + gap < x.columns();
  const int heads = lesser(x.shape[1] - head, kHeads);

  Vector<T, Width> loaded[kHeads][2] = {};
  const T* source = &x(batch, head, position, column);
#pragma unroll
  for (int h = 0; h < kHeads; ++h) {
    const T* first = source + h * x.stride[1];
    if (h < heads) loaded[h][0] = load_vector<Width>(first);
    if (h < heads && has_second) loaded[h][1] = load_vector<Width>(first + gap * x.stride[3]);
  }

  if (rotates) {
    float cosines[Width], sines[Width];
    load_floats(&cos(0, 0, position, pair), cos.stride[3], Width, cosines);
    load_floats(&sin(0, 0, position, pair), sin.stride[3], Width, sines);
#pragma unroll
    for (int h = 0; h < kHeads; ++h) {
      float values[2][Width];
      unpack(loaded[h][0], values[0]);
      unpack(loaded[h][1], values[1]);
#pragma unroll
      for (int i = 0; i < Width; ++i) {
        const int first = Interleaved ? 2 * i : i, second = first + (Interleaved ? 1 : Width);
        float& real = values[first / Width][first % Width];
        float& imaginary = values[second / Width][second % Width];
        const float a = real, b = imaginary;
        real = a * cosines[i] - b * sines[i];
        imaginary = a * sines[i] + b * cosines[i];
      }
      loaded[h][0] = pack<T>(values[0]);
      loaded[h][1] = pack<T>(values[1]);
    }
  }

  T* target = &out(batch, head, position, column);
#pragma unroll
  for (int h = 0; h < kHeads; ++h) {
    T* first = target + h * out.stride[1];
    if (h < heads) store_vector(first, loaded[h][0]);
    if (h < heads && has_second) store_vector(first + gap * out.stride[3], loaded[h][1]);
  }
}
