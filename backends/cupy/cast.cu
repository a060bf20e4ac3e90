// Converts each element, by way of a float unless the two dtypes are the same. The fp8 formats
// saturate. elementwise.cuh divides the work.

#include "elementwise.cuh"

using namespace kg;

template <class From, class To>
__global__ void __launch_bounds__(kThreads)
    cast(bool one_run, Tensor<To> out, Tensor<const From> x) {
  if constexpr (is_same<From, To>) {
    map_vectors([](auto vector) { return vector; }, one_run, out, x);
  } else {
    map_floats([](float value) { return value; }, one_run, out, x);
  }
}
