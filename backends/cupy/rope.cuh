// Rotates each pair (a, b) of the first R columns to (a cos - b sin, a sin + b cos), and copies
// the other columns.
//
// A thread takes two vectors of a row, and its neighbour the two that follow them. It does so for
// several heads, because a row's angles cost more than the row, and the heads share them. A block's
// axes run along a row, over the heads and over the tokens.
#pragma once

#include "row_team.cuh"
#include "store_result.cuh"

namespace kg {

constexpr int kRopeThreads = 128;

// One thread's Width pairs. A Width above 1 promises that x and out have aligned, dense rows, and
// that both R / 2 and the row's length are whole vectors.
template <class T, int Width, bool Interleaved>
class Pairs {
  static constexpr int kHeads = 4;
  // Whether each vector has whole pairs, and not one side of all of them.
  static constexpr bool kWithin = Interleaved && Width > 1;

 public:
  // The pairs come in runs of consecutive ones, which turn or stay together.
  static constexpr int kRun = Width > 1 ? Width / 2 : 1;

  KG_INLINE Pairs(const Layout& x, i64 half) : half_(half) {
    const i64 slots = ceil_div(u64(x.columns()), 2 * Width), groups = ceil_div(x.shape[1], kHeads);
    i64 block = blockIdx.x;
    const auto place = [&](i64 count, u32 threads, u32 thread) {
      if (count <= threads) return i64(thread);
      i64 blocks = count + threads - 1;
      take_digit(blocks, threads);
      return take_digit(block, blocks) * threads + thread;
    };
    const i64 slot = place(slots, blockDim.x, threadIdx.x);
    head_ = place(groups, blockDim.y, threadIdx.y) * kHeads;
    batch_ = block * blockDim.z + threadIdx.z;
    position_ = take_digit(batch_, x.shape[2]);
    exists_ = slot < slots && batch_ < x.shape[0];
    heads_ = exists_ ? lesser(x.shape[1] - head_, kHeads) : 0;

    pair_ = slot * Width;
    if constexpr (kWithin) {
      column_ = pair_, gap_ = slots * Width;
    } else if constexpr (Interleaved) {
      column_ = 2 * pair_, gap_ = 1;
    } else {
      column_ = pair_ < half ? pair_ : pair_ + half;
      gap_ = pair_ < half ? half : slots * Width - half;
    }
    has_second_ = column_ + gap_ < x.columns();
  }

  KG_INLINE i64 position() const { return position_; }
  // The number in its row of this thread's pair i.
  KG_INLINE i64 number(int i) const {
    return kWithin ? (column_ + i / kRun * gap_) / 2 + i % kRun : pair_ + i;
  }
  KG_INLINE bool turns(int i) const { return exists_ && number(kWithin ? i : 0) < half_; }

  KG_INLINE void load(const Tensor<const T>& x) {
    each_vector(x, [](const T* pointer, Vector<T, Width>& held) {
      held = load_vector<Width>(pointer);
    });
  }
  KG_INLINE void store(const Tensor<T>& out) {
    each_vector(out, [](T* pointer, const Vector<T, Width>& held) { store_result(pointer, held); });
  }

  KG_INLINE void rotate(const Floats<Width>& cosines, const Floats<Width>& sines) {
    unrolled<kHeads>([&](int h) {
      Floats<Width> values[2] = {widened(held_[h][0]), widened(held_[h][1])};
      unrolled<Width>([&](int i) {
        const int first = Interleaved ? 2 * i : i, second = first + (Interleaved ? 1 : Width);
        float& real = values[first / Width][first % Width];
        float& imaginary = values[second / Width][second % Width];
        const float a = real, b = imaginary;
        real = a * cosines[i] - b * sines[i];
        imaginary = a * sines[i] + b * cosines[i];
      });
      if (turns(0)) held_[h][0] = pack<T>(values[0].values);
      if (turns(Width / 2)) held_[h][1] = pack<T>(values[1].values);
    });
  }

 private:
  template <class Element, class Action>
  KG_INLINE void each_vector(const Tensor<Element>& tensor, Action action) {
    const i64 stride = Width > 1 ? 1 : tensor.stride[3];
    Element* first = tensor.row({batch_, head_, position_}) + column_ * stride;
    unrolled<kHeads>([&](int h) {
      if (h < heads_) action(first, held_[h][0]);
      if (h < heads_ && has_second_) action(first + gap_ * stride, held_[h][1]);
      first += tensor.stride[1];
    });
  }

  i64 half_, batch_, head_, position_, pair_, column_, gap_;
  int heads_;
  bool exists_, has_second_;
  Vector<T, Width> held_[kHeads][2] = {};
};

}  // namespace kg
