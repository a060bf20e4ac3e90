// Everything that kernelgauge offers a CUDA kernel, in namespace kg.
#pragma once

#include <kernelgauge/convert.cuh>
#include <kernelgauge/ptx.cuh>
#include <kernelgauge/reduce.cuh>
#include <kernelgauge/tensor.cuh>
#include <kernelgauge/types.cuh>
#include <kernelgauge/vector.cuh>
