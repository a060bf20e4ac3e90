// Copies each patch of an image into a column of the output.
//
// The output is many times the input, so the stores set the speed. A thread takes kPatches adjacent
// patches of one channel, locates them once, and then stores one vector for each tap of the kernel.
// Its single loads hit the cache. Wider vectors would spread a warp's loads over more cache lines.

#include <kernelgauge/kernel.cuh>

using namespace kg;

constexpr int kPatches = 4;

struct Axis {
  i32 taps, stride, padding, dilation;
};

// Tells the compiler that no store changes the value, so that it may load ahead of them.
template <class T>
KG_INLINE T load_constant(u64 address) {
  return bit_cast<T>(__ldg(reinterpret_cast<const typename Vector<T>::Bits*>(address)));
}

// A thread covers `tap_rows` rows of the kernel, which is all of them or one. Dense promises that
// x has dense rows, and that out's rows are aligned vectors.
template <class From, class To, bool Dense>
__global__ void __launch_bounds__(256) im2col(Tensor<const From> x, Tensor<To> out, Axis down,
                                              Axis across, int patches_across, int tap_rows) {
  i64 image = i64(blockIdx.x) * blockDim.x + threadIdx.x;
  const int patch = take_digit(image, ceil_div(out.columns(), kPatches)) * kPatches;
  const int first_row = take_digit(image, tap_rows == 1 ? down.taps : 1);
  const i64 channel = take_digit(image, x.shape[1]);
  if (image >= x.shape[0]) return;

  const int count = out.columns() - patch;
  const u32 height = x.shape[2], width = x.shape[3];
  int top[kPatches], left[kPatches];
  int patch_row = u32(patch) / u32(patches_across);
  int patch_column = patch - patch_row * patches_across;
#pragma unroll
  for (int i = 0; i < kPatches; ++i) {
    top[i] = patch_row * down.stride - down.padding;
    left[i] = patch_column * across.stride - across.padding;
    if (++patch_column == patches_across) patch_column = 0, ++patch_row;
  }

  const From* plane = &x(image, channel, 0, 0);
  To* target = &out(0, image, (channel * down.taps + first_row) * across.taps, patch);
  for (int tap_row = first_row; tap_row < first_row + tap_rows; ++tap_row) {
    // Places above or left of the image wrap around to large ones. A row outside it has no columns.
    u64 rows[kPatches];  // as pointers, the compiler would add the base again for every load
    u32 widths[kPatches];
#pragma unroll
    for (int i = 0; i < kPatches; ++i) {
      const u32 row = top[i] + tap_row * down.dilation;
      rows[i] = reinterpret_cast<u64>(plane + row * x.stride[2]);
      widths[i] = row < height ? width : 0;
    }
#pragma unroll 3
    for (int tap = 0; tap < across.taps; ++tap, target += out.stride[2]) {
      Vector<To, kPatches> values = {};
#pragma unroll
      for (int i = 0; i < kPatches; ++i) {
        const u32 column = left[i] + tap * across.dilation;
        const u64 source = rows[i] + column * (sizeof(From) * (Dense ? 1 : x.stride[3]));
        const From value = column < widths[i] ? load_constant<From>(source) : From{};
        if constexpr (is_same<From, To>) {
          values.set(i, value);
        } else {
          values.set(i, from_float<To>(to_float(value)));
        }
      }
      if constexpr (Dense) {
        store_vector(target, values);
      } else {
        store_strided(target, out.stride[3], count, values);
      }
    }
  }
}
