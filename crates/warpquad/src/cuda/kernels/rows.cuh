// Reads a column's values for some rows. The layouts match cuda/rows.rs.
#pragma once
#include "pack.cuh"

struct Divisor {
  u64 value, multiplier, shift;
  u64 quotient(u64 n) const { return __umul64hi(2 * n, multiplier) >> shift; }
  u64 remainder(u64 n) const { return n - quotient(n) * value; }
};

struct Column {
  const void* values;
  u64 first;
  Divisor repeat, period;
  double start, step, last;

  // A dense column neither repeats a value nor wraps round.
  template <bool DENSE> u64 index(u64 row) const {
    return DENSE ? first + row : period.remainder(repeat.quotient(first + row));
  }

  template <bool DENSE, class T> T stored(u64 row) const { return __ldg(static_cast<const T*>(values) + index<DENSE>(row)); }
};

struct Columns {
  Column at[COLUMNS];
};

inline Pack read_constant(const Column& column, const RowNumbers&) {
  Pack values;
  EACH_LANE values[i] = column.start;
  return values;
}

template <bool DENSE> Pack read_spaced(const Column& column, const RowNumbers& rows) {
  Pack values;
  EACH_LANE {
    const u64 index = column.index<DENSE>(rows[i]);
    values[i] = index + 1 == column.period.value ? column.last : index * column.step + column.start;
  }
  return values;
}

template <bool DENSE, class T> Pack read_stored(const Column& column, const RowNumbers& rows) {
  Pack values;
  EACH_LANE values[i] = column.stored<DENSE, T>(rows[i]);
  return values;
}
