// Exchanges within a warp. Every thread of the warp must take part.
#pragma once
#include "pack.cuh"

constexpr int WARP = 32;
constexpr unsigned WHOLE_WARP = ~0u;

inline int thread_in_warp() { return threadIdx.x % WARP; }

// How many of the `threads`, given as bits, come before this one.
inline int rank_among(unsigned threads) { return __popc(threads & (1u << thread_in_warp()) - 1); }

// A value that all threads share. Passing it through a shuffle tells the compiler that branches on it never diverge.
inline unsigned uniform(unsigned value) { return __shfl_sync(WHOLE_WARP, value, 0); }
inline int warp_in_block() { return uniform(threadIdx.x / WARP); }

// The value that thread `from` holds.
template <class T> __forceinline__ T value_of(int from, T value) { return __shfl_sync(WHOLE_WARP, value, from); }

// Whether any of WIDTH neighbouring threads says yes.
template <int WIDTH> __forceinline__ bool any_among(bool yes) {
  return __ballot_sync(WHOLE_WARP, yes) >> (thread_in_warp() / WIDTH * WIDTH) & (WHOLE_WARP >> (WARP - WIDTH));
}
