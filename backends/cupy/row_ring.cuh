// Two passes over a row that is too long for registers: one reads it, and one writes a result.
//
// Each thread streams its vectors through a ring of slots of its own in shared memory, so there are
// no barriers. The second pass starts from the end, which the ring still holds. Only what did not
// fit is fetched again, while it is likely to be in L2.
#pragma once

#include "row_team.cuh"
#include "store_result.cuh"

namespace kg {

// The row is cut into `head` single elements, whole vectors, and single elements again. Actions get
// Floats<1> or Floats<kWidth>.
template <class T>
class RowRing {
 public:
  static constexpr int kWidth = kVectorWidth<T>;
  static constexpr int kAhead = 8;  // copies that a thread has in flight

  // `slots` must exceed kAhead, or else be enough for a thread's whole share. A row of no `columns`
  // is not touched.
  KG_INLINE RowRing(const Team& team, const Tensor<const T>& x, const Tensor<T>& out, RowIndex at,
                    i64 columns, int slots)
      : source_(x.row(at)),
        target_(out.row(at)),
        source_stride_(x.stride[3]),
        target_stride_(out.stride[3]),
        singles_(columns),
        member_(team.member),
        size_(team.size),
        slots_(slots) {
    const u64 from = reinterpret_cast<u64>(source_), to = reinterpret_cast<u64>(target_);
    if (source_stride_ != 1 || target_stride_ != 1 || (from - to) % 16 != 0) return;
    // The vectors start on a cache line, so that no two warps write parts of one sector.
    head_ = lesser(i64(-to % 128 / sizeof(T)), columns);
    const i64 vectors = (columns - head_) / kWidth;
    singles_ -= vectors * kWidth;
    body_ = vectors * kWidth;
    i64 steps = vectors + size_ - 1 - member_;
    take_digit(steps, size_);
    steps_ = steps;
  }

  // Calls `action(values)`.
  template <class Action>
  KG_INLINE void read(Action action) {
    const int stride = size_ * kWidth;
    const T* next = source_ + head_ + member_ * kWidth;
    int filled = 0;
    const auto fetch = [&](int step) {
      if (step < steps_) copy_async(slot(filled), next);
      commit_copies();
      next += stride;
      filled = after(filled);
    };
    unrolled<kAhead>(fetch);
    each_single([&](i64 column) { action(single(column)); });
#pragma unroll 2
    for (int step = 0; step < steps_; ++step, place_ = after(place_)) {
      wait_for_copies<kAhead - 1>();
      const Vector<T> vector = *slot(place_);
      fetch(step + kAhead);
      action(widened(vector));
    }
  }

  // After `read`. Stores what `action(values, column)` makes of the values.
  template <class Action>
  KG_INLINE void write(Action action) {
    const int stride = size_ * kWidth, lost = steps_ - slots_;
    i64 column = head_ + member_ * kWidth + i64(steps_ - 1) * stride;
    int filled = place_ >= kAhead ? place_ - kAhead : place_ - kAhead + slots_;
#pragma unroll 2
    for (int step = steps_ - 1; step >= 0; --step, column -= stride) {
      place_ = before(place_);
      filled = before(filled);
      wait_for_copies<kAhead - 1>();
      Floats<kWidth> values = widened(*slot(place_));
      if (step >= kAhead && step - kAhead < lost) {
        copy_async(slot(filled), source_ + column - kAhead * stride);
      }
      commit_copies();
      action(values, column);
      store_result(target_ + column, pack<T>(values.values));
    }
    each_single([&](i64 column) {
      Floats<1> value = single(column);
      action(value, column);
      target_[column * target_stride_] = from_float<T>(value[0]);
    });
  }

 private:
  KG_INLINE Vector<T>* slot(int place) const {
    return dynamic_shared<Vector<T>>() + (place * blockDim.x + threadIdx.x);
  }
  KG_INLINE int after(int place) const { return place + 1 < slots_ ? place + 1 : 0; }
  KG_INLINE int before(int place) const { return (place > 0 ? place : slots_) - 1; }

  KG_INLINE Floats<1> single(i64 column) const {
    return {to_float(source_[column * source_stride_])};
  }
  template <class Action>
  KG_INLINE void each_single(Action action) const {
    for (i64 i = member_; i < singles_; i += size_) action(i < head_ ? i : i + body_);
  }

  const T* source_;
  T* target_;
  i64 source_stride_, target_stride_, singles_, body_ = 0;
  int member_, size_, slots_, head_ = 0, steps_ = 0, place_ = 0;
};

}  // namespace kg
