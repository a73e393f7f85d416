// How a tile learns the sum of all before it, in a single pass.
//
// Each tile posts its own total at once, and later the sum through itself. A tile finds the nearest such sum and adds
// the totals after it in order, so the bits are those of adding every tile in order, whichever sum it found.
#pragma once
#include "chain.cuh"
#include "rows.cuh"

// The memory of cuda/boards.rs. `clean` is all ones: a ticket counter, and then the entries.
struct Turn {
  u64 *clean, *stale;
  u64 stale_words;

  // Tiles are dealt in the order that blocks really start, so a tile only ever waits for blocks that are running.
  unsigned take_ticket() const { return atomicAdd(reinterpret_cast<unsigned*>(clean), 1) + 1; }
  u64* entries() const { return clean + 2; }

  // A short job would wait for memory three times in a row: for its ticket, its rows and its entries. So while tickets
  // are dealt, each block has L2 fetch what one of them is about to need. Rows help only if all blocks start at once.
  void fetch_meanwhile(const Columns& columns, unsigned rows_each, int words_each) const {
    if (threadIdx.x != THREADS - 1) return;
    asm volatile("prefetch.global.L2 [%0];" ::"l"(entries() + blockIdx.x * words_each));
    if (gridDim.x <= FEW_TILES / 4) prefetch_rows(columns, u64(blockIdx.x) * rows_each, rows_each);
  }

  // Every thread of the launch calls this.
  void wipe_stale() const {
#pragma unroll 1
    for (u64 at = u64(blockIdx.x) * THREADS + threadIdx.x; at < stale_words; at += u64(gridDim.x) * THREADS)
      stale[at] = UNSET;
  }
};

template <class Sum> struct Board {
  // For each tile of one line: its total, then the sum through it.
  u64* words;

  enum Entry { TOTAL, THROUGH };

  // Each word is whole or unset, so no ordering between words is needed.
  void post(int tile, Entry entry, Sum sum) const {
    volatile u64* words = at(tile, entry);
#pragma unroll
    for (int k = 0; k < Sum::WORDS; k++) if (thread_in_warp() == 0) words[k] = sum.word(k);
  }

  Sum wait_for(int tile, Entry entry) const {
    const volatile u64* words = at(tile, entry);
    for (;; __nanosleep(40)) {
      const u64 read[2] = {words[0], words[Sum::WORDS - 1]};
      if (is_posted(read)) return Sum::of_words(read);
    }
  }

  // One warp calls this for any tile but the first, with a thread for each of the 32 tiles before.
  // Looking further back was slower: a sum arrives sooner than a longer chain of additions ends.
  __forceinline__ Sum sum_before(int tile, Notes* notes) const {
    // Before the first tile, look at the first again: it posts no total, so it is waited for.
    const u64* entries = at(max(tile - 1 - thread_in_warp(), 0), TOTAL);
    for (;; __nanosleep(40)) {
      u64 total[2 * Sum::WORDS], *through = total + Sum::WORDS;
#pragma unroll
      for (int k = 0; k < 2 * Sum::WORDS; k += 2)
        asm volatile("ld.volatile.global.v2.u64 {%0, %1}, [%2];"
                     : "=l"(total[k]), "=l"(total[k + 1])
                     : "l"(entries + k));
      const unsigned sums = __ballot_sync(WHOLE_WARP, is_posted(through));
      const unsigned gaps = __ballot_sync(WHOLE_WARP, !is_posted(total));
      const int nearest = __ffs(sums) - 1;
      if (sums == 0 || gaps & ((1u << nearest) - 1)) continue;

      Sum own = {};
      if (thread_in_warp() < nearest) own = Sum::of_words(total);
      if (thread_in_warp() == nearest) own = Sum::of_words(through);
      return sum_in_order(own, nearest, notes);
    }
  }

 private:
  u64* at(int tile, Entry entry) const { return words + (2 * u64(tile) + entry) * Sum::WORDS; }
  static bool is_posted(const u64* read) { return read[0] != UNSET && read[Sum::WORDS - 1] != UNSET; }
};
