// What the instructions that span a warp compute, once all the lanes have arrived.

#include <cmath>
#include <cstdint>

#include "machine.h"

namespace machine {
namespace {

template <class Operands>
Operands& of_whole_warp(void* const* operands, int lane) {
  if (!operands[lane]) fail("mma and ldmatrix need all 32 lanes, and lane %d has returned", lane);
  return *static_cast<Operands*>(operands[lane]);
}

// Tensor cores truncate where other arithmetic rounds.
float toward_zero(double value) {
  const float nearest = float(value);
  const bool grew = std::isfinite(nearest) && std::fabs(double(nearest)) > std::fabs(value);
  return __builtin_bit_cast(float, __builtin_bit_cast(uint32_t, nearest) - grew);
}

}  // namespace

void shuffle(void* const* operands) {
  for (int lane = 0; lane < 32; ++lane) {
    if (auto* mine = static_cast<Shuffle*>(operands[lane])) {
      const auto* source = static_cast<Shuffle*>(operands[mine->source]);
      mine->result = source ? source->value : ~0ull;  // undefined on a GPU, so poison
    }
  }
}

void ballot(void* const* operands) {
  unsigned votes = 0;
  for (int lane = 0; lane < 32; ++lane) {
    if (operands[lane] && static_cast<Ballot*>(operands[lane])->vote) votes |= 1u << lane;
  }
  for (int lane = 0; lane < 32; ++lane) {
    if (operands[lane]) static_cast<Ballot*>(operands[lane])->result = votes;
  }
}

void load_matrices(void* const* operands) {
  const auto& first = of_whole_warp<MatrixLoad>(operands, 0);
  for (int matrix = 0; matrix < first.count; ++matrix) {
    const uint16_t* rows[8];
    for (int row = 0; row < 8; ++row) {
      const void* address = of_whole_warp<MatrixLoad>(operands, 8 * matrix + row).row;
      require_shared(address, 16, "load_matrices");
      rows[row] = static_cast<const uint16_t*>(address);
    }
    for (int lane = 0; lane < 32; ++lane) {
      const int g = lane / 4, t = lane % 4;
      const unsigned low = first.transpose ? rows[2 * t][g] : rows[g][2 * t];
      const unsigned high = first.transpose ? rows[2 * t + 1][g] : rows[g][2 * t + 1];
      of_whole_warp<MatrixLoad>(operands, lane).words[matrix] = low | high << 16;
    }
  }
}

void multiply(void* const* operands) {
  const int per_word = of_whole_warp<Product>(operands, 0).per_word;
  double a[16][32], b[32][8];
  for (int lane = 0; lane < 32; ++lane) {
    const auto& mine = of_whole_warp<Product>(operands, lane);
    const int g = lane / 4, t = lane % 4;
    for (int half = 0; half < 2; ++half) {
      for (int i = 0; i < per_word; ++i) {
        const int k = (t + 4 * half) * per_word + i;
        a[g][k] = mine.a[2 * half * per_word + i];
        a[g + 8][k] = mine.a[(2 * half + 1) * per_word + i];
        b[k][g] = mine.b[half * per_word + i];
      }
    }
  }
  for (int row = 0; row < 16; ++row) {
    double sums[8] = {};
    for (int k = 0; k < 8 * per_word; ++k) {
      for (int column = 0; column < 8; ++column) sums[column] += a[row][k] * b[k][column];
    }
    for (int column = 0; column < 8; ++column) {
      float* c = static_cast<Product*>(operands[row % 8 * 4 + column / 2])->c;
      float& element = c[row / 8 * 2 + column % 2];
      element = toward_zero(element + sums[column]);
    }
  }
}

}  // namespace machine
