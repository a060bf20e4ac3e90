// A store for results that the kernel will not read back.
#pragma once

#include <kernelgauge/kernel.cuh>

namespace kg {

// As `store_vector`, to global memory. The compiler sometimes splits a plain 16-byte store into
// four, each of which writes part of every sector. It cannot split this one.
template <class T, int N>
KG_INLINE void store_result(T* pointer, const Vector<T, N>& vector) {
  if constexpr (sizeof(vector) == sizeof(uint4)) {
    __stcs(reinterpret_cast<uint4*>(pointer), bit_cast<uint4>(vector));
  } else {
    store_vector(pointer, vector);
  }
}

}  // namespace kg
