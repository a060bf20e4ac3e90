// Floats to block formats, with the steps of ggml's reference quantizers. iq4_nl gets no search
// for a better scale.
//
// A thread encodes one run of values that share a scale, so nothing is reduced across threads.
// Runs arrive through shared memory where they can. Blocks have awkward sizes, so they too are put
// together there, and leave it side by side.

#include "block_units.cuh"
#include "row_team.cuh"

using namespace kg;

constexpr int kThreads = 128;

// The lowest Bytes of `bits`, into a field of a block in shared memory.
template <Format F, int Bytes>
KG_INLINE void put(u8* field, u32 bits) {
  using Unit = Choose<(sizeof(BlockUnit<F>) > Bytes), u16, BlockUnit<F>>;
  unrolled<Bytes / sizeof(Unit)>([&](int i) {
    const Vector<u8, sizeof(Unit)> unit = {Unit(bits >> 8 * sizeof(Unit) * i)};
    store_vector(field + i * sizeof(Unit), unit);
  });
}

// The code of a value, given in steps of its scale.
template <Format F>
KG_INLINE u32 code_of(float steps) {
  using B = Blocks<F>;
  if constexpr (F == Format::q8_0) {
    return u8(int(roundf(steps)));
  } else if constexpr (B::kIsFp4) {
    // Scaled so that e2m1's subnormals are f32's, a level's code is its exponent and first fraction
    // bit. The addend rounds to that bit, with ties toward zero.
    const u32 bits = bit_cast<u32>(__fmul_rn(fminf(fabsf(steps), 6.0f), 0x1p-126f));
    return (bits + (steps < -0.25f ? 0x21fffff : 0x1fffff)) >> 22;
  } else if constexpr (F == Format::iq4_nl) {
    u32 code = 0;
#pragma unroll
    for (u32 bit = 8; bit > 0; bit /= 2) {
      const u32 around = B::levels_of((code + bit) * 0x0101 - 1);
      if (2 * steps >= int(u8(around) + u8(around >> 8)) - 2 * B::kBias) code += bit;
    }
    return code;
  } else {
    return max(min(int(__fadd_rn(steps, B::kBias + 0.5f)), B::kHasFifthBits ? 31 : 15), 0);
  }
}

// Writes a run's scale and any minimum into its block, and returns both as they are to be used.
template <Format F>
KG_INLINE float2 choose_scale(const float (&values)[Blocks<F>::kRun], u8* block, int run) {
  using B = Blocks<F>;
  float peak = 0, least = values[0], most = values[0];
#pragma unroll
  for (const float value : values) {
    if constexpr (B::kIsFp4 || F == Format::q8_0) {
      peak = fmaxf(peak, fabsf(value));  // their scales have no sign
    } else if (fabsf(value) > fabsf(peak)) {
      peak = value;
    }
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
    put<F, 2>(block, from_float<f16>(scale).bits);
    if constexpr (B::kHasMinimum) put<F, 2>(block + 2, from_float<f16>(least).bits);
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
  const auto byte_at = [&](int i) {
    if constexpr (F == Format::q8_0) return codes[i];
    constexpr u32 kLow = B::kHasFifthBits ? 15 : ~0u;
    return (codes[i] & kLow) + (codes[i + B::kRun / 2] & kLow) * 16;
  };
  unrolled<kCodeBytes / 4>([&](int word) {
    u32 bits = 0;
    unrolled<4>([&](int i) { bits += byte_at(4 * word + i) << 8 * i; });
    put<F, 4>(target + 4 * word, bits);
  });
  if constexpr (B::kHasFifthBits) put<F, 4>(target - 4, fifth_bits);
}

// Fetches the runs of all the threads side by side, and returns this thread's. The gap after each
// run puts neighbours' reads in different banks.
template <int Run, class T>
KG_INLINE void load_runs(const T* first, uint4* shared, float (&values)[Run]) {
  constexpr int kWidth = kVectorWidth<T>, kVectors = Run / kWidth;
  unrolled<kVectors>([&](int v) {
    const u32 vector = v * kThreads + threadIdx.x;
    copy_async(shared + vector + vector / kVectors, first + vector * kWidth);
  });
  commit_copies();
  wait_for_copies();
  __syncthreads();
  unpack(load_vector<Run>(reinterpret_cast<const T*>(shared + threadIdx.x * (kVectors + 1))),
         values);
}

// `is_dense` promises that x and out are each one aligned, dense row.
template <Format F>
__global__ void __launch_bounds__(kThreads)
    quantize(const __grid_constant__ AnyTensor x, const __grid_constant__ Tensor<u8> out,
             float factor, bool is_dense) {
  using B = Blocks<F>;
  constexpr int kRuns = B::kSize / B::kRun, kBlocks = kThreads / kRuns;
  constexpr int kOutputVectors = kBlocks * B::kBytes / 16;
  __shared__ uint4 runs[kThreads * (B::kRun / 4 + 1)], encoded[kOutputVectors];
  __shared__ u8* targets[kBlocks];
  u8* staged = reinterpret_cast<u8*>(encoded);
  const i64 start = i64(blockIdx.x) * kBlocks;
  const bool is_whole = is_dense && (start + kBlocks) * B::kSize <= x.columns();
  const int count = is_whole ? kBlocks : lesser(x.size() / B::kSize - start, kBlocks);
  const int mine = threadIdx.x / kRuns, run = threadIdx.x % kRuns;

  float values[B::kRun] = {};
  if (is_whole) {
    x.visit([&](auto* typed) { load_runs(typed + start * B::kSize, runs, values); });
  } else if (mine < count) {
    i64 row = start + mine;
    const i64 block = take_digit(row, x.columns() / B::kSize);
    const RowIndex at = x.locate(row);
    const i64 first = x.offset(at) + (block * B::kSize + run * B::kRun) * x.stride[3];
    x.visit([&](auto* typed) { load_floats(typed + first, x.stride[3], B::kRun, values); });
    if (run == 0) targets[mine] = out.row(at) + block * B::kBytes;
  }
  if (factor != 1) unrolled<B::kRun>([&](int i) { values[i] = __fmul_rn(values[i], factor); });
  encode_run<F>(values, staged + mine * B::kBytes, run);
  __syncthreads();

  if (is_whole) {
    uint4* target = reinterpret_cast<uint4*>(out.data + start * B::kBytes);
    unrolled<ceil_div(kOutputVectors, kThreads)>([&](int v) {
      const int i = v * kThreads + threadIdx.x;
      if (i < kOutputVectors) target[i] = encoded[i];
    });
    return;
  }
  for (int i = threadIdx.x; i < count * B::kBytes; i += kThreads) {
    targets[i / B::kBytes][i % B::kBytes] = staged[i];
  }
}
