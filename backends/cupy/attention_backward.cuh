// The gradients of attention, by recomputing P tile by tile:
//   dS = P * (dy @ v.T - delta),  dq = scale * dS @ k,  dk = scale * dS.T @ q,  dv = P.T @ dy.
//
// There are two passes, so that nothing is added with atomics and results repeat bit for bit. They
// mirror each other. A block owns a tile of one side's rows and sweeps over the other side's:
// it owns queries (q and dy) to make dq, and keys (k and v) to make dk and dv. Each side's first
// array gives the scores and its second gives dP.
#pragma once

#include "attention_scoring.cuh"

constexpr int kTile = 64;

// Of a query: what its logits are shifted by to give log P, and delta.
struct alignas(8) RowTerms {
  float shift, delta;
};

struct Side {
  Stored first, second;
};

struct Pass {
  Side own, other;
  Stored first_gradient, second_gradient;  // of the own side; the second is absent for queries
  Tensor<const RowTerms> terms;            // [B, Hq, Lq], with Lq padded to whole tiles
  Scoring scoring;
  int ratio;
};

// One tile of the other side.
struct Stop {
  int head, start, rows;
};

// One block's work. The grid is (own heads x own tiles x batch, column chunks).
template <bool OwnsKeys>
struct Sweep {
  const Pass& pass;
  int batch, head, start, rows, first_column;
  int lowest, highest;  // own row i meets the other side's rows from i + lowest to i + highest
  int begin, end;       // of the other side's rows
  int stops;

  KG_INLINE Sweep(const Pass& pass, int chunk_columns) : pass(pass) {
    const int own_rows = pass.own.first.shape[2], other_rows = pass.other.first.shape[2];
    const u32 heads = pass.own.first.shape[1], tiles = ceil_div(own_rows, kTile);
    const u32 tile = blockIdx.x / heads % tiles;
    head = blockIdx.x % heads;
    batch = blockIdx.x / heads / tiles;
    // Under a causal mask the first keys and the last queries take longest, so they start first.
    start = (OwnsKeys ? tile : tiles - 1 - tile) * kTile;
    rows = lesser(own_rows - start, kTile);
    first_column = blockIdx.y * chunk_columns;

    const Scoring& scoring = pass.scoring;
    lowest = other_rows - own_rows + (OwnsKeys ? scoring.nearest : -scoring.farthest);
    highest = other_rows - own_rows + (OwnsKeys ? scoring.farthest : -scoring.nearest);
    begin = greater(start + lowest, 0) / kTile * kTile;
    end = lesser(start + rows + highest, other_rows);
    stops = ceil_div(greater(end - begin, 0), kTile) * (OwnsKeys ? pass.ratio : 1);
  }

  // Keys meet each tile of queries once for every head of their group.
  KG_INLINE Stop stop(u32 number) const {
    const u32 ratio = pass.ratio;
    const int first = begin + (OwnsKeys ? number / ratio : number) * kTile;
    return {int(OwnsKeys ? head * ratio + number % ratio : head / ratio), first, end - first};
  }

  // Those of a tile's queries.
  KG_INLINE const RowTerms* terms(const Stop& at) const {
    return OwnsKeys ? &pass.terms(0, batch, at.head, at.start) : &pass.terms(0, batch, head, start);
  }

  // For N dot products of the tile's own `row` with the stop's rows `column(i)`, turns `score(i)`
  // into P and `slope(i)` from dP into dS.
  template <int N, class Column, class Score, class Slope, class Terms>
  KG_INLINE void differentiate(const Stop& at, int row, Column column, Score score, Slope slope,
                               Terms terms_of) const {
    const Scoring& scoring = pass.scoring;
#pragma unroll
    for (int i = 0; i < N; ++i) score(i) *= scoring.scale;
    if (scoring.mask.data) {
      const Stored& mask = scoring.mask;
      const int own = start + lesser(row, rows - 1);
      const i64 line = OwnsKeys ? mask.offset(batch, at.head, at.start, own)
                                : mask.offset(batch, head, own, at.start);
      scoring.add_mask<N>(score, [&](int i) {
        return line + lesser(column(i), at.rows - 1) * mask.stride[OwnsKeys ? 2 : 3];
      });
    }
    const int ahead = start - at.start;
    if (at.rows < kTile || ahead + kTile - 1 + lowest > 0 || ahead + highest < kTile - 1) {
      hide_outside<N>(ahead + row + lowest, lesser(ahead + row + highest, at.rows - 1), score,
                      column);
    }
#pragma unroll
    for (int i = 0; i < N; ++i) {
      const RowTerms query = terms_of(i);
      score(i) = weight_of(score(i), query.shift);
      slope(i) = score(i) * (slope(i) - query.delta);
    }
  }
};
