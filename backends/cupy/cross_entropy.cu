// Cross-entropy, log(sum(exp(logits))) - logits[label], and its gradient.
//
// A vocabulary is too long for registers, so a team streams its row with a running maximum and sum.
// The gradient then goes through the row again, from the end, which is still in L2. Vocabularies
// are often odd, so a row is cut at its own 16-byte boundaries. An ignored row is never read.

#include "row_team.cuh"

using namespace kg;

constexpr int kBatch = 4;  // loads that a thread has in flight

// A row as `head` single elements, then whole aligned vectors, then single elements again.
template <class T>
struct Scan {
  static constexpr int kWidth = kVectorWidth<T>;
  const T* data;
  i64 stride, columns, head = 0, vectors = 0;

  KG_INLINE Scan(const T* row, i64 step, i64 count, bool vectorize)
      : data(row), stride(step), columns(count) {
    if (!vectorize || stride != 1) return;
    head = lesser(i64(-reinterpret_cast<u64>(data) % 16 / sizeof(T)), columns);
    vectors = (columns - head) / kWidth;
  }

  // Calls `action(values, column)` with Floats<1> or Floats<kWidth>.
  template <bool Backwards, class Action>
  KG_INLINE void each(const Team& team, Action action) const {
    for (i64 single = team.member; single < columns - vectors * kWidth; single += team.size) {
      const i64 column = single < head ? single : single + vectors * kWidth;
      action(Floats<1>{to_float(data[column * stride])}, column);
    }
    const auto column_of = [&](i64 v) { return head + (Backwards ? vectors - 1 - v : v) * kWidth; };
    for (i64 first = team.member; first < vectors; first += kBatch * team.size) {
      Vector<T> loaded[kBatch] = {};
      unrolled<kBatch>([&](int i) {
        const i64 v = first + i * team.size;
        if (v < vectors) loaded[i] = load_vector<kWidth>(data + column_of(v));
      });
      unrolled<kBatch>([&](int i) {
        const i64 v = first + i * team.size;
        if (v < vectors) action(widened(loaded[i]), column_of(v));
      });
    }
  }
};

// Of some logits: the largest, and the sum of exp(logit - largest). The largest starts finite, so
// -inf gets no weight. A NaN escapes the maximum, but it reaches the sum.
struct Normalizer {
  float top = -3.402823466e38f, sum = 0;

  KG_INLINE float weight(float logit) const { return fast_exp2<true>((logit - top) * kLog2E); }

  KG_INLINE void raise(float higher) {
    const float lower = top;
    top = higher;
    sum *= weight(lower);
  }

  template <int N>
  KG_INLINE void add(const Floats<N>& logits) {
    float highest = top;
    unrolled<N>([&](int i) { highest = fmaxf(highest, logits[i]); });
    raise(highest);
    unrolled<N>([&](int i) { sum += weight(logits[i]); });
  }
};

template <class T>
KG_INLINE Normalizer normalize(const Team& team, const Scan<T>& scan) {
  Normalizer normalizer;
  scan.template each<false>(team, [&](const auto& logits, i64) { normalizer.add(logits); });
  normalizer.raise(team.reduce(normalizer.top, Max()));
  normalizer.sum = team.sum(normalizer.sum);
  return normalizer;
}

template <class T>
__global__ void __launch_bounds__(1024)
    cross_entropy(Tensor<const T> logits, Tensor<const i32> labels, Tensor<float> out,
                  int ignore_index, int team_size) {
  const Team team(team_size);
  const i64 row = team.number;
  const int label = row < logits.rows() ? labels(0, 0, 0, row) : ignore_index;
  const i64 columns = label == ignore_index ? 0 : logits.columns();
  // A label outside the vocabulary gives a NaN, and no read outside the row.
  const bool is_class = team.member == 0 && 0 <= label && label < columns;
  const float chosen = is_class ? to_float(logits(0, 0, row, label)) : quiet_nan();
  const Normalizer all =
      normalize(team, Scan<T>(&logits(0, 0, row, 0), logits.stride[3], columns, true));
  if (team.member == 0 && row < logits.rows()) {
    out(0, 0, 0, row) = label == ignore_index ? 0.0f : (all.top - chosen) + logf(all.sum);
  }
}

template <class T, int N>
KG_INLINE void store_gradient(T* target, Floats<N> logits, const Normalizer& all, float dloss,
                              i64 label_offset) {
  const float factor = __fdividef(dloss, all.sum);
  unrolled<N>([&](int i) { logits[i] = all.weight(logits[i]) * factor; });
  if (0 <= label_offset && label_offset < N) {
    unrolled<N>([&](int i) { logits[i] -= i == int(label_offset) ? dloss : 0.0f; });
  }
  store_vector(target, pack<T>(logits.values));
}

template <class T>
__global__ void __launch_bounds__(1024)
    cross_entropy_backward(Tensor<const float> dloss, Tensor<const T> logits,
                           Tensor<const i32> labels, Tensor<T> out, int ignore_index,
                           int team_size) {
  const Team team(team_size);
  const i64 row = team.number;
  const int label = row < logits.rows() ? labels(0, 0, 0, row) : ignore_index;
  const T* source = &logits(0, 0, row, 0);
  T* target = &out(0, 0, row, 0);
  const i64 stride = out.stride[3];
  const bool aligned_alike =
      stride == 1 && (reinterpret_cast<u64>(source) - reinterpret_cast<u64>(target)) % 16 == 0;
  const Scan<T> scan(source, logits.stride[3], label == ignore_index ? 0 : logits.columns(),
                     aligned_alike);
  const Normalizer all = normalize(team, scan);
  if (row >= logits.rows()) return;

  if (label == ignore_index) {
    for (i64 column = team.member; column < out.columns(); column += team.size)
      target[column * stride] = T{};
    return;
  }
  const float pull = dloss(0, 0, 0, row);
  scan.template each<true>(team, [&](const auto& values, i64 column) {
    store_gradient(target + column * stride, values, all, pull, label - column);
  });
}
