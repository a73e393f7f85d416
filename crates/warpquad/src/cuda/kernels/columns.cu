// Sums down columns, and prefix sums of short ones, in the order that math/scan.rs defines. Neighbouring threads take
// neighbouring columns, so that they read whole cache lines.
//
// A *unit* is one tile of one line. It has SPAN slots, a power of two, and SHARERS threads add equal shares of those.
#include "rows.cuh"
#include "wide.cuh"

enum { SUM, INCLUSIVE, EXCLUSIVE };
using Term = TERM;
using Sum = Wide<Term>;
constexpr int UNITS = THREADS / SHARERS;

struct Job {
  const STORED* terms;
  Term* out;
  // The total of each unit, if a line has several.
  Sum* totals;
  u64* overflowed;
  u64 lines, length;
  Divisor inner, tiles_in_line;
};

inline void put(const Job& job, u64 at, Sum sum) {
  job.out[at] = canonical(sum.rounded());
  if (!sum.fits()) *job.overflowed = true;
}

// The terms of a line from some place on. Zeros follow the `count` that are left.
struct Terms {
  const STORED* first;
  u64 stride;
  long long count;

  Term operator[](int at) const { return at < count ? TERM_OF(__ldg(first + at * stride)) : 0; }
  Terms from(int at) const { return {first + at * stride, stride, count - at}; }
};

// The binary tree over so many STRIPS.
template <int STRIPS> __forceinline__ Sum total_of(Terms terms) {
  if constexpr (STRIPS == 1) {
    Term strip[STRIP];
#pragma unroll
    for (int at = 0; at < STRIP; at++) strip[at] = terms[at];
    Sum sums[4] = {};
#pragma unroll
    for (int at = 0; at < STRIP; at++) sums[at % 4].add(strip[at]);
    return (sums[0] + sums[2]) + (sums[1] + sums[3]);
  } else {
    Sum left = {}, right = {};
#pragma unroll 1
    for (int half = 0; half < 2; half++) left = right, right = total_of<STRIPS / 2>(terms.from(half * STRIPS / 2 * STRIP));
    return left + right;
  }
}

// A line no longer than a strip is added in order. Its first term is at `start`.
__forceinline__ void add_short_line(const Job& job, Terms terms, u64 line, u64 start) {
  Term own[SPAN];
#pragma unroll
  for (int at = 0; at < SPAN; at++) own[at] = terms[at];
  Sum sum = {};
#pragma unroll
  for (int at = 0; at < SPAN; at++) {
    const Sum before = sum;
    sum.add(own[at]);
    if (MODE != SUM && at < terms.count) put(job, start + at * terms.stride, MODE == EXCLUSIVE ? before : sum);
  }
  if (MODE == SUM) put(job, line, sum);
}

// Two blocks on a multiprocessor leave a thread the registers to load a whole strip at once.
extern "C" __global__ void __launch_bounds__(THREADS, 2) add_units(const __grid_constant__ Job job) {
  const unsigned sharer = threadIdx.x / UNITS;
  const u64 unit = u64(blockIdx.x) * UNITS + threadIdx.x % UNITS, row = job.inner.quotient(unit);
  const u64 slab = job.tiles_in_line.quotient(row), tile = row - slab * job.tiles_in_line.value;
  const u64 position = tile * SPAN + sharer * (SPAN / SHARERS);
  const u64 start = (slab * job.length + position - row) * job.inner.value + unit;
  const bool exists = unit < job.lines * job.tiles_in_line.value;
  const Terms terms = {job.terms + start, job.inner.value, exists ? static_cast<long long>(job.length - position) : 0};
#if SPAN <= STRIP
  if (exists) add_short_line(job, terms, unit, start);
#else
  __shared__ Sum shares[THREADS];
  Sum& own = shares[threadIdx.x];
  own = total_of<SPAN / SHARERS / STRIP>(terms);
  for (int gap = 1; gap < SHARERS; gap *= 2) {
    __syncthreads();
    if (sharer % (2 * gap) == 0) own = own + shares[threadIdx.x + gap * UNITS];
  }
  if (!exists || sharer > 0) return;
  if (job.tiles_in_line.value > 1) job.totals[unit] = own;
  else put(job, unit, own);
#endif
}

// Adds the tiles of each line in order.
extern "C" __global__ void __launch_bounds__(THREADS) join_units(const __grid_constant__ Job job) {
  const u64 line = u64(blockIdx.x) * THREADS + threadIdx.x, tiles = job.tiles_in_line.value;
  if (line >= job.lines) return;
  const Sum* totals = job.totals + job.inner.quotient(line) * (tiles - 1) * job.inner.value + line;
  Sum sum = {};
#pragma unroll 16
  for (u64 tile = 0; tile < tiles; tile++) sum = followed_by(sum, totals[tile * job.inner.value]);
  put(job, line, sum);
}
