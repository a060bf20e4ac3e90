// What turns a dot product into a logit, in attention and in its backward pass.
#pragma once

#include <kernelgauge/kernel.cuh>

using namespace kg;

// attention_problem.py has the same order.
enum class Format : i64 { kF32, kF16, kBf16, kE4m3, kE5m2, kBool, kQ8_0, kQ4_0 };

// An array whose format is known only at run time. A block format's strides count bytes.
struct Stored : Layout {
  void* data;
  Format format;

  // Calls `action` with `data` as a pointer to f32, f16 or bf16, which the format must be.
  template <class Action>
  KG_INLINE void visit(Action action) const {
    if (format == Format::kF32) {
      action(static_cast<f32*>(data));
    } else if (format == Format::kF16) {
      action(static_cast<f16*>(data));
    } else {
      action(static_cast<bf16*>(data));
    }
  }

  // N elements from `column` of the row at offset `row`, with zeros from column `size` on.
  // N divides 16 and `column`, so they lie in one half of a block.
  template <int N>
  KG_INLINE void load(i64 row, int column, int size, float (&values)[N]) const {
    const auto elements = [&](const auto* typed) {
      load_floats(typed + row + column * stride[3], stride[3], size - column, values);
    };
    if (format <= Format::kBf16) {
      visit(elements);
    } else if (format == Format::kE4m3) {
      elements(static_cast<e4m3*>(data));
    } else if (format == Format::kE5m2) {
      elements(static_cast<e5m2*>(data));
    } else {
      decode(static_cast<u8*>(data) + row, column, size, values);
    }
  }

  template <int N>
  KG_INLINE void store(i64 row, int column, const float (&values)[N]) const {
    visit([&](auto* typed) {
      store_floats(typed + row + column * stride[3], stride[3], columns() - column, values);
    });
  }

 private:
  template <int N>
  KG_INLINE void decode(const u8* row, int column, int size, float (&values)[N]) const {
#pragma unroll
    for (int i = 0; i < N; ++i) values[i] = 0;
    if (column >= size) return;
    const bool bytes = format == Format::kQ8_0;
    const u8* block = row + column / 32 * (bytes ? 34 : 18);
    const float scale = widen_f16(u16(block[0] | block[1] << 8));
    const u8* codes = block + 2 + column % (bytes ? 32 : 16);
    const int shift = column % 32 / 16 * 4;
#pragma unroll
    for (int i = 0; i < N; ++i) {
      values[i] = scale * (bytes ? i8(codes[i]) : (codes[i] >> shift & 15) - 8);
    }
  }
};

struct Query {
  int batch, head, index, position;
};

// Where all logits are -inf, subtracting 0 gives zeros and not NaN. A NaN logit escapes the
// maximum, but it reaches the sum and so the whole row.
KG_INLINE float shift_for(float top) { return top == -infinity() ? 0.0f : top; }

// Subtracting comes first: a mask's lowest finite value would overflow if it were scaled alone.
KG_INLINE float weight_of(float logit, float shift) {
  return fast_exp2<true>((logit - shift) * kLog2E);
}

template <int N, class Score, class Index>
KG_INLINE void hide_outside(int first, int last, Score score, Index index) {
#pragma unroll
  for (int i = 0; i < N; ++i) {
    if (index(i) < first || index(i) > last) score(i) = -infinity();
  }
}

// In its methods, `score(i)` is a reference to the i-th of N scores of one query, `key(i)` is its
// key, and keys from `end` on do not exist.
struct Scoring {
  Stored mask;
  Tensor<const float> alibi;
  // A query sees the keys whose distance behind it is in this range.
  int nearest, farthest;
  float scale, softcap;

  template <int N, class Score, class Key>
  KG_INLINE void bias(const Query& query, int end, Score score, Key key) const {
#pragma unroll
    for (int i = 0; i < N; ++i) score(i) *= scale;
    if (softcap != 0) {
      const float inverse = 1 / softcap;
#pragma unroll
      for (int i = 0; i < N; ++i) score(i) = softcap * tanhf(score(i) * inverse);
    }
    if (alibi.data) {
      const float slope = alibi(0, 0, 0, query.head);
#pragma unroll
      for (int i = 0; i < N; ++i) score(i) += slope * (key(i) - query.position);
    }
    if (!mask.data) return;
    const i64 row = mask.offset(query.batch, query.head, query.index);
    add_mask<N>(score, [&](int i) { return row + lesser(key(i), end - 1) * mask.stride[3]; });
  }

  // `at(i)` is the offset of the i-th score's entry.
  template <int N, class Score, class Offset>
  KG_INLINE void add_mask(Score score, Offset at) const {
    if (mask.format == Format::kBool) {
#pragma unroll
      for (int i = 0; i < N; ++i) {
        score(i) = static_cast<const u8*>(mask.data)[at(i)] ? score(i) : -infinity();
      }
    } else {
      mask.visit([&](const auto* typed) {
#pragma unroll
        for (int i = 0; i < N; ++i) score(i) += to_float(typed[at(i)]);
      });
    }
  }

  template <int N, class Score, class Key>
  KG_INLINE void hide(int position, int end, Score score, Key key) const {
    hide_outside<N>(position - farthest, lesser(position - nearest, end - 1), score, key);
  }
};
