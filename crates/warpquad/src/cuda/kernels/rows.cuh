// Reads a column's values for some rows. The layouts match cuda/rows.rs.
#pragma once
#include "pack.cuh"

struct Divisor {
  u64 value, multiplier, shift;
  u64 quotient(u64 n) const { return __umul64hi(2 * n, multiplier) >> shift; }
  u64 remainder(u64 n) const { return n - quotient(n) * value; }
};

// What a stored word may stand for in a sum.
template <class T> T as_stored(T word) { return word; }
inline float as_bfloat16(unsigned short bits) { return __uint_as_float(unsigned(bits) << 16); }
inline float as_float16(unsigned short bits) {
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
}

// A dense column neither repeats a value nor wraps round. A strided one does both, and then follows its axes.
enum Layout { DENSE, CYCLIC, ALONG_AXES };

struct Column {
  const void* values;
  u64 first;
  Divisor repeat, period;
  double start, step, last;
  // 0 unless each row has a stored value of its own.
  u64 bytes_in_a_row;
  // Axes stand as further columns, the fastest first, with a length as `period` and a stride as `first`.
  unsigned to_axes, axes;

  template <Layout LAYOUT> u64 index(u64 row) const {
    if (LAYOUT == DENSE) return first + row;
    u64 rest = period.remainder(repeat.quotient(first + row)), place = 0;
    if (LAYOUT == CYCLIC) return rest;
    for (const Column* axis = this + to_axes; axis < this + to_axes + axes; axis++) {
      place += axis->period.remainder(rest) * axis->first, rest = axis->period.quotient(rest);
    }
    return place;
  }

  template <Layout LAYOUT, class T> T stored(u64 row) const {
    return __ldg(static_cast<const T*>(values) + static_cast<long long>(index<LAYOUT>(row)));
  }
};

struct Columns {
  Column at[COLUMNS];
};

inline Pack read_constant(const Column& column, const RowNumbers&) {
  Pack values;
  EACH_LANE values[i] = column.start;
  return values;
}

template <Layout LAYOUT> Pack read_spaced(const Column& column, const RowNumbers& rows) {
  Pack values;
  EACH_LANE {
    const u64 index = column.index<LAYOUT>(rows[i]);
    values[i] = index + 1 == column.period.value ? column.last : index * column.step + column.start;
  }
  return values;
}

template <Layout LAYOUT, class T> Pack read_stored(const Column& column, const RowNumbers& rows) {
  Pack values;
  EACH_LANE values[i] = column.stored<LAYOUT, T>(rows[i]);
  return values;
}

// Has L2 fetch `count` rows from `row` on. One thread calls this.
inline void prefetch_rows(const Columns& columns, u64 row, unsigned count) {
#if __CUDA_ARCH__ >= 900
  for (const Column& column : columns.at) {
    const u64 first = column.first + row, bytes = column.bytes_in_a_row;
    if (count * bytes < 16 || first + count > column.period.value) continue;
    const u64 start = (u64(column.values) + first * bytes) / 16 * 16;
    asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(start), "r"(unsigned(count * bytes / 16 * 16)));
  }
#endif
}

// The same for a tile that will start soon, `ahead` tiles of `count` rows after `row`.
// A block that waits for earlier tiles loads nothing, and this keeps memory busy meanwhile.
inline void prefetch_tile(const Columns& columns, u64 row, unsigned count, unsigned ahead) {
  if (ahead == 0 || threadIdx.x != THREADS - 1) return;
  prefetch_rows(columns, row + u64(ahead) * count, count);
}
