// The types in which sums are carried, as in math/wide.rs. Each starts at zero.
#pragma once
#include "warp.cuh"

// Another block reads a sum as words that are never all ones, which stands for "not yet".
constexpr u64 UNSET = ~0ull;
inline u64 published(double value) { return min(u64(__double_as_longlong(value)), UNSET - 1); }

template <class Term> struct Wide;

template <> struct Wide<float> {
  static constexpr int WORDS = 1;
  double sum;

  void add(float term) { sum += term; }
  Wide operator+(Wide other) const { return {sum + other.sum}; }
  Wide of_thread(int from) const { return {value_of(from, sum)}; }
  float rounded() const { return sum; }
  bool fits() const { return true; }
  u64 word(int) const { return published(sum); }
  static Wide of_words(const u64* words) { return {__longlong_as_double(words[0])}; }
};

template <> struct Wide<double> {
  static constexpr int WORDS = 2;
  double sum, lost;

  // Knuth's two-sum.
  static Wide exact_sum(double a, double b) {
    const double sum = a + b, taken = sum - a;
    return {sum, (a - (sum - taken)) + (b - taken)};
  }
  void add(double term) {
    const Wide next = exact_sum(sum, term);
    *this = {next.sum, lost + next.lost};
  }
  Wide operator+(Wide other) const {
    const Wide next = exact_sum(sum, other.sum);
    return {next.sum, (lost + other.lost) + next.lost};
  }
  Wide of_thread(int from) const { return {value_of(from, sum), value_of(from, lost)}; }
  double rounded() const {
    const double corrected = sum + lost;
    return corrected != corrected ? sum : corrected;
  }
  bool fits() const { return true; }
  u64 word(int at) const { return published(at ? lost : sum); }
  static Wide of_words(const u64* words) { return {__longlong_as_double(words[0]), __longlong_as_double(words[1])}; }
};

// 128 bits, for 64-bit integers of either kind.
template <class Integer> struct Wide {
  static constexpr int WORDS = 2;
  u64 low;
  long long high;

  static long long extension(u64 bits) { return Integer(-1) < Integer(0) ? (long long)bits >> 63 : 0; }
  void add(Integer term) { *this = *this + Wide{u64(term), extension(term)}; }
  Wide operator+(Wide other) const { return {low + other.low, high + other.high + (low + other.low < low)}; }
  Wide of_thread(int from) const { return {value_of(from, low), value_of(from, high)}; }
  Integer rounded() const { return low; }
  bool fits() const { return high == extension(low); }
  // 63 bits of the sum in each word.
  u64 word(int at) const { return at ? (u64(high) << 2) | (low >> 63 << 1) : low << 1; }
  static Wide of_words(const u64* words) { return {words[0] >> 1 | words[1] >> 1 << 63, (long long)words[1] >> 2}; }
};

struct Count {
  static constexpr int WORDS = 1;
  u64 rows;

  Count operator+(Count other) const { return {rows + other.rows}; }
  Count of_thread(int from) const { return {value_of(from, rows)}; }
  u64 word(int) const { return rows; }
  static Count of_words(const u64* words) { return {words[0]}; }
};

// How the total of a tile joins the sum before it.
template <class Sum> Sum followed_by(Sum base, Sum total) { return base + total; }
inline Wide<double> followed_by(Wide<double> base, Wide<double> total) {
  const Wide<double> next = Wide<double>::exact_sum(base.sum, total.sum);
  return {next.sum, base.lost + (total.lost + next.lost)};
}

// One NaN stands for all, since processors differ in which they make.
inline float canonical(float value) { return value != value ? __int_as_float(0x7fc00000) : value; }
inline double canonical(double value) { return value != value ? __longlong_as_double(0x7ff8ll << 48) : value; }
template <class Integer> Integer canonical(Integer value) { return value; }
