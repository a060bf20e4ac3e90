// Cross-entropy: log(sum(exp(logits))) - logits[label].
//
// A vocabulary is too long for registers, so a team streams its row with a running maximum and sum.
// Vocabularies are often odd, so a row is cut at its own 16-byte boundaries. An ignored row is
// never read.

#include "normalizer.cuh"

using namespace kg;

constexpr int kBatch = 4;  // loads that a thread has in flight

// A row as `head` single elements, then whole aligned vectors, then single elements again.
template <class T>
struct Scan {
  static constexpr int kWidth = kVectorWidth<T>;
  const T* data;
  i64 stride, columns, head = 0, vectors = 0;

  KG_INLINE Scan(const T* row, i64 step, i64 count)
      : data(row), stride(step), columns(count) {
    if (stride != 1) return;
    head = lesser(i64(-reinterpret_cast<u64>(data) % 16 / sizeof(T)), columns);
    vectors = (columns - head) / kWidth;
  }

  // Calls `action(values)` with Floats<1> or Floats<kWidth>.
  template <class Action>
  KG_INLINE void each(const Team& team, Action action) const {
    for (i64 single = team.member; single < columns - vectors * kWidth; single += team.size) {
      const i64 column = single < head ? single : single + vectors * kWidth;
      action(Floats<1>{to_float(data[column * stride])});
    }
    for (i64 first = team.member; first < vectors; first += kBatch * team.size) {
      Vector<T> loaded[kBatch] = {};
      unrolled<kBatch>([&](int i) {
        const i64 v = first + i * team.size;
        if (v < vectors) loaded[i] = load_vector<kWidth>(data + head + v * kWidth);
      });
      unrolled<kBatch>([&](int i) {
        const i64 v = first + i * team.size;
        if (v < vectors) action(widened(loaded[i]));
      });
    }
  }
};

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
  const Scan<T> scan(&logits(0, 0, row, 0), logits.stride[3], columns);
  Normalizer all;
  scan.each(team, [&](const auto& values) { all.add(values); });
  all.merge(team);
  if (team.member == 0 && row < logits.rows()) {
    out(0, 0, 0, row) = label == ignore_index ? 0.0f : (all.top - chosen) + logf(all.sum);
  }
}
