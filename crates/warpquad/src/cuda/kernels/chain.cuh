// Adds what the threads of a warp hold, from thread `last` down to the first. Those above `last` must hold zeros.
// Every later tile waits for this, so its length sets the pace of a long scan.
#pragma once
#include "warp.cuh"
#include "wide.cuh"

// Room for a warp to lay out floats. Reading them from there takes a quarter of the instructions that shuffles do.
struct alignas(16) Notes {
  double sums[WARP], losses[WARP];
};

template <class Visit> __forceinline__ void down_from(int last, Visit visit) {
  __syncwarp();
#pragma unroll
  for (int first = WARP - 16; first >= 0; first -= 16) {
    if (first > last) continue;
#pragma unroll
    for (int from = first + 15; from >= first; from--) visit(from);
  }
}

// Integers may be added in any order.
template <class Sum> __forceinline__ Sum sum_in_order(Sum own, int, Notes*) {
#pragma unroll
  for (int gap = 1; gap < WARP; gap *= 2) own = own + own.of_thread(thread_in_warp() ^ gap);
  return own;
}

__forceinline__ Wide<float> sum_in_order(Wide<float> own, int last, Notes* notes) {
  double sum = 0;
  notes->sums[thread_in_warp()] = own.sum;
  down_from(last, [&](int from) { sum += notes->sums[from]; });
  return {sum};
}

// The bits of `followed_by`, from two chains of plain additions. Between them, each thread finds one rounding error.
__forceinline__ Wide<double> sum_in_order(Wide<double> own, int last, Notes* notes) {
  double before = 0, lost = 0;
  notes->sums[thread_in_warp()] = own.sum;
  // Choosing the term, and not whether to add it, keeps the choice out of the chain: a long scan gains 6%.
  down_from(last, [&](int from) { before += from > thread_in_warp() ? notes->sums[from] : 0.0; });
  const Wide<double> through = Wide<double>::exact_sum(before, own.sum);
  notes->losses[thread_in_warp()] = own.lost + through.lost;
  down_from(last, [&](int from) { lost += notes->losses[from]; });
  return {value_of(0, through.sum), lost};
}
