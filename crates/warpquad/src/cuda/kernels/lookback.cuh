// How a tile learns the sum of all before it, in a single pass.
//
// Each tile posts its own total at once, and later the sum through itself. A tile finds the nearest such sum and adds
// the totals after it in order, so the bits are those of adding every tile in order, whichever sum it found.
#pragma once
#include "warp.cuh"
#include "wide.cuh"

// Tiles are dealt in the order that blocks really start, so a tile only ever waits for blocks that are running.
// The counter, like the whole board, starts as all ones.
inline unsigned take_ticket(u64* counter) { return atomicAdd(reinterpret_cast<unsigned*>(counter), 1) + 1; }

template <class Sum> struct Board {
  // A tile sees this many warps' worth of earlier tiles at once.
  static constexpr int REACH = 4;

  // For each tile of one line: its total, then the sum through it.
  u64* words;

  enum Entry { TOTAL, THROUGH };

  // Each word is whole or unset, so no ordering between words is needed.
  void post(int tile, Entry entry, Sum sum) const {
    if (thread_in_warp() < Sum::WORDS) *(volatile u64*)(at(tile, entry) + thread_in_warp()) = sum.word(thread_in_warp());
  }

  // One warp calls this for any tile but the first.
  __forceinline__ Sum sum_before(int tile) const {
    Sum seen[REACH];
    int nearest;
    while (!look(tile, seen, nearest)) __nanosleep(40);
    Sum sum = {};
#pragma unroll
    for (int set = REACH - 1; set >= 0; set--) {
      if (set * WARP > nearest) continue;
      Sum own = seen[set];
      if (set * WARP + thread_in_warp() > nearest) own = {};
#pragma unroll
      for (int from = WARP - 1; from >= 0; from--) sum = sum + own.of_thread(from);
    }
    return sum;
  }

 private:
  u64* at(int tile, Entry entry) const { return words + (2 * u64(tile) + entry) * Sum::WORDS; }

  // Whether a sum is within reach with every later total posted. `nearest` counts back from the previous tile.
  __forceinline__ bool look(int tile, Sum (&seen)[REACH], int& nearest) const {
    u64 read[REACH][2 * Sum::WORDS];
#pragma unroll
    for (int set = 0; set < REACH; set++) {
      // Before the first tile, look at the first again: it posts no total, so it is waited for.
      const u64* entries = at(max(tile - 1 - set * WARP - thread_in_warp(), 0), TOTAL);
#pragma unroll
      for (int k = 0; k < 2 * Sum::WORDS; k += 2)
        asm volatile("ld.volatile.global.v2.u64 {%0, %1}, [%2];" : "=l"(read[set][k]), "=l"(read[set][k + 1]) : "l"(entries + k));
    }
#pragma unroll
    for (int set = 0; set < REACH; set++) {
      const u64 *total = read[set], *through = read[set] + Sum::WORDS;
      const bool has_total = total[0] != UNSET && total[Sum::WORDS - 1] != UNSET;
      const bool has_sum = through[0] != UNSET && through[Sum::WORDS - 1] != UNSET;
      seen[set] = has_sum ? Sum::of_words(through) : Sum::of_words(total);
      const unsigned sums = __ballot_sync(WHOLE_WARP, has_sum), gaps = __ballot_sync(WHOLE_WARP, !has_total);
      // The bits below the lowest one of `sums`, or all of them if it has none.
      if (gaps & (sums - 1) & ~sums) return false;
      nearest = set * WARP + __ffs(sums) - 1;
      if (sums) return true;
    }
    return false;
  }
};
