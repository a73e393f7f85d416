// Sums down columns, and prefix sums of short ones, in the order that math/scan.rs defines. A thread takes a *band* of
// LANES neighbouring lines, and neighbouring threads take neighbouring bands, so that they read whole cache lines.
//
// A *unit* is one tile of one band. It has SPAN rows, a power of two, and SHARERS add equal shares of those. A sharer is
// one thread, or where rows are short, a thread for each chain of a strip.
#include "rows.cuh"
#include "wide.cuh"

enum { SUM, INCLUSIVE, EXCLUSIVE };
using Term = TERM;
using Sum = Wide<Term>;
constexpr int GROUP = THREADS / SHARERS, UNITS = GROUP / CHAIN_THREADS, CHAINS = 4;

// One row of a band, which moves as a whole.
template <class T> struct alignas(LANES * sizeof(T)) Row : Lanes<T> {};

struct Sums : Lanes<Sum> {
  void add(const Row<STORED>& row) { EACH_LANE lane[i].add(TERM_OF(row[i])); }
  Sums operator+(Sums other) const {
    EACH_LANE other[i] = lane[i] + other[i];
    return other;
  }
  Sums plus_neighbour(int gap) const {
    Sums other;
    EACH_LANE other[i] = lane[i].of_thread(thread_in_warp() ^ gap);
    return *this + other;
  }
};

struct Job {
  const Row<STORED>* terms;
  Term* out;
  // The totals of each unit, if a line has several.
  Sums* totals;
  u64* overflowed;
  u64 bands, length;
  // The bands in a slab.
  Divisor inner, tiles_in_line;
};

inline Term result(const Job& job, Sum sum) {
  if (!sum.fits()) *job.overflowed = true;
  return canonical(sum.rounded());
}

inline void put(const Job& job, u64 at, const Sums& sums) {
  Row<Term> row;
  EACH_LANE row[i] = result(job, sums[i]);
  reinterpret_cast<Row<Term>*>(job.out)[at] = row;
}

// The rows of a band from some place on. Zeros follow the `count` that are left.
struct Terms {
  const Row<STORED>* first;
  u64 stride;
  int count;

  Row<STORED> operator[](int at) const { return at < count ? first[at * stride] : Row<STORED>{}; }
  Terms from(int at) const { return {first + at * stride, stride, count - at}; }
};

// Of every fourth row of a strip. All the loads start before the first is waited for.
__forceinline__ Sums chain_total(Terms terms) {
  Row<STORED> rows[STRIP / CHAINS];
#pragma unroll
  for (int at = 0; at < STRIP / CHAINS; at++) rows[at] = terms[CHAINS * at];
  Sums sums = {};
#pragma unroll
  for (int at = 0; at < STRIP / CHAINS; at++) sums.add(rows[at]);
  return sums;
}

// The binary tree over so many STRIPS.
template <int STRIPS> __forceinline__ Sums total_of(Terms terms) {
  if constexpr (STRIPS == 1 && CHAIN_THREADS > 1) {
    return chain_total(terms.from(threadIdx.x / UNITS % CHAINS)).plus_neighbour(2 * UNITS).plus_neighbour(UNITS);
  } else if constexpr (STRIPS == 1) {
    return (chain_total(terms) + chain_total(terms.from(2))) + (chain_total(terms.from(1)) + chain_total(terms.from(3)));
  } else {
    Sums left = {}, right = {};
    // A thread with one chain of each strip needs several strips to have as many loads in flight.
#pragma unroll(STRIPS * STRIP / CHAIN_THREADS <= 16 ? 2 : 1)
    for (int half = 0; half < 2; half++) left = right, right = total_of<STRIPS / 2>(terms.from(half * STRIPS / 2 * STRIP));
    return left + right;
  }
}

// A line no longer than a strip is added in order. The band's first row is at `start`.
__forceinline__ void add_short_lines(const Job& job, Terms terms, u64 band, u64 start) {
  constexpr int AT_ONCE = SPAN < 8 ? SPAN : 8;
  Sums sums = {};
  for (int first = 0; first < terms.count; first += AT_ONCE) {
    Row<STORED> rows[AT_ONCE];
#pragma unroll
    for (int at = 0; at < AT_ONCE; at++) rows[at] = terms[first + at];
#pragma unroll
    for (int at = 0; at < AT_ONCE; at++) {
      const Sums before = sums;
      sums.add(rows[at]);
      if (MODE != SUM && first + at < terms.count)
        put(job, start + (first + at) * terms.stride, MODE == EXCLUSIVE ? before : sums);
    }
  }
  if (MODE == SUM) put(job, band, sums);
}

// Two blocks on a multiprocessor leave a thread the registers to load half a strip at once.
extern "C" __global__ void __launch_bounds__(THREADS, 2) add_units(const __grid_constant__ Job job) {
  const unsigned sharer = threadIdx.x / GROUP;
  const u64 unit = u64(blockIdx.x) * UNITS + threadIdx.x % UNITS, row = job.inner.quotient(unit);
  const u64 slab = job.tiles_in_line.quotient(row), tile = row - slab * job.tiles_in_line.value;
  const u64 start = (slab * job.length + tile * SPAN - row) * job.inner.value + unit;
  const bool exists = unit < job.bands * job.tiles_in_line.value;
  const Terms terms = {job.terms + start, job.inner.value, exists ? int(min(job.length - tile * SPAN, u64(SPAN))) : 0};
#if SPAN <= STRIP
  if (exists) add_short_lines(job, terms, unit, start);
#else
  __shared__ Sums shares[THREADS];
  Sums& own = shares[threadIdx.x];
  own = total_of<SPAN / SHARERS / STRIP>(terms.from(sharer * (SPAN / SHARERS)));
  for (int gap = 1; gap < SHARERS; gap *= 2) {
    __syncthreads();
    if (sharer % (2 * gap) == 0) own = own + shares[threadIdx.x + gap * GROUP];
  }
  if (!exists || threadIdx.x >= UNITS) return;
  if (job.tiles_in_line.value > 1) job.totals[unit] = own;
  else put(job, unit, own);
#endif
}

// Adds the tiles of each line in order. A warp takes a line, so that the totals of many tiles are fetched at once.
extern "C" __global__ void __launch_bounds__(THREADS) join_units(const __grid_constant__ Job job) {
  const u64 line = (u64(blockIdx.x) * THREADS + threadIdx.x) / WARP, band = line / LANES, tiles = job.tiles_in_line.value;
  if (band >= job.bands) return;
  const Sums* totals = job.totals + job.inner.quotient(band) * (tiles - 1) * job.inner.value + band;
  const auto total = [&](u64 tile) { return tile < tiles ? totals[tile * job.inner.value][line % LANES] : Sum{}; };
  Sum sum = {}, next = total(thread_in_warp());
  for (u64 first = 0; first < tiles; first += WARP) {
    const Sum own = next;
    next = total(first + WARP + thread_in_warp());
#pragma unroll
    for (int at = 0; at < WARP; at++) sum = followed_by(sum, own.of_thread(at));
  }
  if (thread_in_warp() == 0) job.out[line] = result(job, sum);
}
