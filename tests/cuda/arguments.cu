// Writes out what it was given, for test_module.py.

#include <kernelgauge/kernel.cuh>

using namespace kg;

struct Options {
  bool flag;
  i64 count;
  Tensor<f16> values;
  float scale;
  int small;
};

__global__ void echo(double* out, Tensor<const f16> x, AnyTensor any, int narrow, u64 wide,
                     float single, double exact, bool flag, Options options,
                     const __grid_constant__ TensorList<f16, 3> list) {
  const double seen[] = {double(x.shape[0]),
                         double(x.shape[2]),
                         double(x.stride[3]),
                         to_float(x(0, 0, 1, 2)),
                         any.data ? any.load(1) : -1,
                         double(narrow),
                         double(wide),
                         single,
                         exact,
                         double(flag),
                         double(options.flag),
                         double(options.count),
                         to_float(options.values(0, 0, 0, 1)),
                         options.scale,
                         double(options.small),
                         double(list.count),
                         to_float(list.items[list.count - 1].data[0])};
  memcpy(out, seen, sizeof seen);
}
