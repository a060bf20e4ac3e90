// Floats to block formats, with the steps of ggml's reference quantizers. iq4_nl gets no search
// for a better scale.
//
// A thread encodes one run of values that share a scale, so nothing is reduced across threads.
// Blocks have awkward sizes, so they are put together in shared memory and leave it side by side.

#include "blocks.cuh"

using namespace kg;

constexpr int kThreads = 128;

KG_INLINE void put_half(u8* field, float value) {
  const u16 bits = from_float<f16>(value).bits;
  field[0] = u8(bits);
  field[1] = u8(bits >> 8);
}

// The code of a value, given in steps of its scale.
template <Format F>
KG_INLINE u32 code_of(float steps) {
  using B = Blocks<F>;
  if constexpr (F == Format::q8_0) {
    return u8(int(roundf(steps)));
  } else if constexpr (B::kIsFp4) {
    const float size = fabsf(steps);
    const u32 code = (size > 0.25f) + (size > 0.75f) + (size > 1.25f) + (size > 1.75f) +
                     (size > 2.5f) + (size > 3.5f) + (size > 5.0f);
    return steps < 0 && code > 0 ? code | 8 : code;
  } else if constexpr (F == Format::iq4_nl) {
    u32 code = 0;
#pragma unroll
    for (u32 bit = 8; bit > 0; bit /= 2) {
      const u32 around = B::levels_of((code + bit) * 0x0101 - 1);
      if (2 * steps >= int(u8(around) + u8(around >> 8)) - 2 * B::kBias) code += bit;
    }
    return code;
  } else {
    return min(int(__fadd_rn(steps, B::kBias + 0.5f)), B::kHasFifthBits ? 31 : 15);
  }
}

// Writes a run's scale and any minimum into its block, and returns both as they are to be used.
template <Format F>
KG_INLINE float2 choose_scale(const float (&values)[Blocks<F>::kRun], u8* block, int run) {
  using B = Blocks<F>;
  float peak = 0, least = values[0], most = values[0];
#pragma unroll
  for (const float value : values) {
    if (fabsf(value) > fabsf(peak)) peak = value;
    least = fminf(least, value);
    most = fmaxf(most, value);
  }
  if constexpr (B::kIsFp4) {
    const u8 code = F == Format::nvfp4 ? from_float<e4m3>(fabsf(peak) / 6).bits
                                       : max(int(bit_cast<u32>(fabsf(peak)) >> 23) - 2, 0);
    block[run] = code;
    return {fp4_scale<F>(code), 0};
  } else {
    const float scale = B::kHasMinimum        ? (most - least) / (B::kHasFifthBits ? 31 : 15)
                        : F == Format::q8_0   ? fabsf(peak) / 127
                        : F == Format::iq4_nl ? peak / -127
                                              : peak / -B::kBias;
    put_half(block, scale);
    if constexpr (B::kHasMinimum) put_half(block + 2, least);
    return {scale, B::kHasMinimum ? least : 0};
  }
}

template <Format F>
KG_INLINE void encode_run(const float (&values)[Blocks<F>::kRun], u8* block, int run) {
  using B = Blocks<F>;
  const auto [scale, minimum] = choose_scale<F>(values, block, run);
  const float inverse = scale == 0 ? 0 : 1 / scale;
  u32 codes[B::kRun], fifth_bits = 0;
#pragma unroll
  for (int i = 0; i < B::kRun; ++i) {
    codes[i] = code_of<F>(__fmul_rn(values[i] - minimum, inverse));
    fifth_bits |= codes[i] >> 4 << i;
  }
  constexpr int kCodeBytes = F == Format::q8_0 ? B::kRun : B::kRun / 2;
  u8* target = block + B::kCodesAt + run * kCodeBytes;
#pragma unroll
  for (int i = 0; i < kCodeBytes; ++i) {
    target[i] = F == Format::q8_0 ? codes[i] : (codes[i] & 15) | codes[i + B::kRun / 2] << 4;
  }
  if constexpr (B::kHasFifthBits) {
#pragma unroll
    for (int i = 0; i < 4; ++i) target[i - 4] = u8(fifth_bits >> 8 * i);
  }
}

template <Format F>
__global__ void __launch_bounds__(kThreads)
    quantize(const __grid_constant__ AnyTensor x, const __grid_constant__ Tensor<u8> out,
             float factor) {
  using B = Blocks<F>;
  constexpr int kRuns = B::kSize / B::kRun, kBlocks = kThreads / kRuns;
  __shared__ u8 staged[kBlocks * B::kBytes];
  __shared__ u8* targets[kBlocks];
  const int count = lesser(x.size() / B::kSize - i64(blockIdx.x) * kBlocks, kBlocks);
  const int mine = threadIdx.x / kRuns, run = threadIdx.x % kRuns;
  if (mine < count) {
    i64 row = i64(blockIdx.x) * kBlocks + mine;
    const i64 block = take_digit(row, x.columns() / B::kSize);
    const RowIndex at = x.locate(row);
    const i64 first = x.offset(at) + (block * B::kSize + run * B::kRun) * x.stride[3];
    float values[B::kRun];
    x.visit([&](auto* typed) { load_floats(typed + first, x.stride[3], B::kRun, values); });
#pragma unroll
    for (float& value : values) value = __fmul_rn(value, factor);
    encode_run<F>(values, staged + mine * B::kBytes, run);
    if (run == 0) targets[mine] = out.row(at) + block * B::kBytes;
  }
  __syncthreads();
  for (int i = threadIdx.x; i < count * B::kBytes; i += kThreads) {
    targets[i / B::kBytes][i % B::kBytes] = staged[i];
  }
}
