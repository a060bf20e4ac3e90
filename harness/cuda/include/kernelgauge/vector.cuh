// Several elements in one access. Load all the vectors first and unpack them afterwards, so that
// the loads are in flight together.
#pragma once

#include <kernelgauge/convert.cuh>

namespace kg {

// The elements in 16 bytes.
template <class T>
constexpr int kVectorWidth = 16 / sizeof(T);

// N elements, kept packed. N is a power of two; more than 16 bytes take several accesses.
template <class T, int N = kVectorWidth<T>>
struct alignas(lesser(16, sizeof(T) * N)) Vector {
  static constexpr int kBytes = sizeof(T) * N;
  using Word = Choose<kBytes == 1, u8, Choose<kBytes == 2, u16, u32>>;
  using Bits = Choose<sizeof(T) == 1, u8, Choose<sizeof(T) == 2, u16, u32>>;
  static constexpr int kPerWord = sizeof(Word) / sizeof(T);

  Word words[N / kPerWord];

  // The bits from element i to the end of its word.
  KG_INLINE u32 bits_from(int i) const { return u32(words[i / kPerWord]) >> shift(i); }
  KG_INLINE T operator[](int i) const { return bit_cast<T>(Bits(bits_from(i))); }

  // Both need the elements that they set to be zero.
  KG_INLINE void merge_bits(int i, u32 bits) { words[i / kPerWord] |= Word(bits << shift(i)); }
  KG_INLINE void set(int i, T value) { merge_bits(i, bit_cast<Bits>(value)); }

 private:
  KG_INLINE static int shift(int i) { return i % kPerWord * 8 * int(sizeof(T)); }
};

template <int Bytes = 16>
KG_INLINE bool is_aligned(const void* pointer) {
  return reinterpret_cast<u64>(pointer) % Bytes == 0;
}

// These two need `pointer` to be aligned to the vector.
template <int N, class T>
KG_INLINE Vector<T, N> load_vector(const T* pointer) {
  return *reinterpret_cast<const Vector<T, N>*>(pointer);
}
template <class T, int N>
KG_INLINE void store_vector(T* pointer, const Vector<T, N>& vector) {
  *reinterpret_cast<Vector<T, N>*>(pointer) = vector;
}

// The first `count` of N elements that lie `stride` apart, and zeros for the rest. It is one
// access where that is allowed. `count` may be negative or above N.
template <int N, class T>
KG_INLINE Vector<T, N> load_strided(const T* pointer, i64 stride, i64 count) {
  if (stride == 1 && count >= N && is_aligned<alignof(Vector<T, N>)>(pointer)) {
    return load_vector<N>(pointer);
  }
  // Packing an element waits for it, so all the loads come first.
  T elements[N];
#pragma unroll
  for (int i = 0; i < N; ++i, pointer += stride) elements[i] = i < count ? *pointer : T{};
  Vector<T, N> vector = {};
#pragma unroll
  for (int i = 0; i < N; ++i) vector.set(i, elements[i]);
  return vector;
}

template <class T, int N>
KG_INLINE void store_strided(T* pointer, i64 stride, i64 count, const Vector<T, N>& vector) {
  if (stride == 1 && count >= N && is_aligned<alignof(Vector<T, N>)>(pointer)) {
    store_vector(pointer, vector);
    return;
  }
#pragma unroll
  for (int i = 0; i < N; ++i) {
    if (i < count) pointer[i * stride] = vector[i];
  }
}

template <class T, int N>
KG_INLINE void unpack(const Vector<T, N>& vector, float (&values)[N]) {
  if constexpr (is_narrow<T> && N > 1) {
#pragma unroll
    for (int i = 0; i < N; i += 2) {
      const float2 pair = unpack_pair<T>(vector.bits_from(i));
      values[i] = pair.x;
      values[i + 1] = pair.y;
    }
  } else {
#pragma unroll
    for (int i = 0; i < N; ++i) values[i] = to_float(vector[i]);
  }
}

template <class T, int N>
KG_INLINE Vector<T, N> pack(const float (&values)[N]) {
  Vector<T, N> vector = {};
  if constexpr (is_narrow<T> && N > 1) {
#pragma unroll
    for (int i = 0; i < N; i += 2) vector.merge_bits(i, pack_pair<T>(values[i], values[i + 1]));
  } else {
#pragma unroll
    for (int i = 0; i < N; ++i) vector.set(i, from_float<T>(values[i]));
  }
  return vector;
}

// load_strided and store_strided with the conversion.
template <class T, int N>
KG_INLINE void load_floats(const T* pointer, i64 stride, i64 count, float (&values)[N]) {
  unpack(load_strided<N>(pointer, stride, count), values);
}
template <class T, int N>
KG_INLINE void store_floats(T* pointer, i64 stride, i64 count, const float (&values)[N]) {
  store_strided(pointer, stride, count, pack<T>(values));
}

}  // namespace kg
