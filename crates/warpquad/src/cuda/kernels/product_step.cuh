// One step of math/product.rs on the f64 tensor cores. Pixels go from memory straight into their operands.
#pragma once
#include "rows.cuh"
#include "warp.cuh"

constexpr int WARPS = THREADS / WARP;

struct Job {
  const void* in;
  // For each group, stretch, place in a run, tile and thread: the weight that the thread supplies.
  const double* weights;
  double* out;
  u64 rows;
  Divisor rows_in_item;
  int len, depth, outputs, groups;
  // How far apart the rows of `in` start, and those of `out`.
  u64 in_pitch, out_pitch;
};

// sums += a b for a 16 x 4 and a 4 x 8 matrix. Thread 4g + t holds a[g][t] and a[g + 8][t], b[t][g], and the sums in
// columns 2t and 2t + 1 of rows g and g + 8.
__forceinline__ void multiply_add(double (&sums)[4], const double (&a)[2], double b) {
#if __CUDA_ARCH__ >= 900
  asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
      : "+d"(sums[0]), "+d"(sums[1]), "+d"(sums[2]), "+d"(sums[3])
      : "d"(a[0]), "d"(a[1]), "d"(b));
#elif __CUDA_ARCH__ >= 800
#pragma unroll
  for (int half = 0; half < 2; half++)
    asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
        : "+d"(sums[2 * half]), "+d"(sums[2 * half + 1])
        : "d"(a[half]), "d"(b));
#else
#pragma unroll 1
  for (int k = 0; k < 4; k++) {
    const int row = thread_in_warp() / 4 * 4 + k, column = thread_in_warp() % 4 * 8 + k;
    const double left[2] = {value_of(row, a[0]), value_of(row, a[1])};
    const double right[2] = {value_of(column, b), value_of(column + 4, b)};
#pragma unroll
    for (int own = 0; own < 4; own++) sums[own] = fma(left[own / 2], right[own % 2], sums[own]);
  }
#endif
}

// A warp takes a band of ROW_TILES tiles of 16 rows, and a group of tiles of 8 outputs: EVEN tiles that meet the sums of
// mirrored values (or the values, unfolded), then ODD tiles that meet their differences. Four threads share a row, and
// each reads RUN neighbours at a time. A long axis is SPLIT among the warps of a block, whose sums are added in order.
template <class Pixel, bool FOLDED, bool ALIGNED, int RUN, int EVEN, int ODD, int SPLIT, int ROW_TILES, int UNROLL>
struct Step {
  static constexpr int TILES = EVEN + ODD, STRETCH = 4 * RUN, CLASSES = 1 + FOLDED, BAND = 16 * ROW_TILES;
  using Sums = double[TILES][4];

  struct alignas(RUN * sizeof(Pixel)) Run {
    Pixel at[RUN];
  };

  // The run from `first` on, or its mirror image as it lies in memory. Places past the depth are zeros.
  template <bool MIRRORED> static __forceinline__ Run read_run(const Job& job, const Pixel* row, int first) {
    const Pixel* start = MIRRORED ? row + job.len - RUN - first : row + first;
    if (ALIGNED) return first < job.depth ? *reinterpret_cast<const Run*>(start) : Run{};
    Run run;
#pragma unroll
    for (int k = 0; k < RUN; k++) run.at[k] = first + (MIRRORED ? RUN - 1 - k : k) < job.depth ? start[k] : 0;
    return run;
  }

  // Narrow pixels are folded as integers, which spares two f64 instructions.
  static double folded(Pixel left, Pixel right, int sign) {
    if (sizeof(Pixel) <= 2) return int(left) + sign * int(right);
    return sign > 0 ? double(left) + double(right) : double(left) - double(right);
  }

  static __forceinline__ void store(const Job& job, u64 first_row, int group, const Sums& sums) {
#pragma unroll
    for (int half = 0; half < 2; half++) {
      const u64 row = first_row + 8 * half, item = job.rows_in_item.quotient(row);
      double* out = job.out + item * (job.outputs * job.out_pitch - job.rows_in_item.value) + row;
#pragma unroll
      for (int at = 0; at < 2 * TILES; at++) {
        const int tile = at / 2, in_class = tile < EVEN ? group * EVEN + tile : group * ODD + tile - EVEN;
        const int output = (8 * in_class + thread_in_warp() % 4 * 2 + at % 2) * CLASSES + (tile >= EVEN);
        if (row < job.rows && output < job.outputs) out[output * job.out_pitch] = sums[tile][2 * half + at % 2];
      }
    }
  }

  // Leaves the sum over the block's warps in the first.
  static __forceinline__ void add_warps(int warp, Sums& sums) {
    __shared__ double others[SPLIT > 1 ? SPLIT - 1 : 1][4 * TILES][WARP];
    __syncthreads();
#pragma unroll
    for (int at = 0; at < 4 * TILES; at++)
      if (warp > 0) others[warp - 1][at][thread_in_warp()] = sums[at / 4][at % 4];
    __syncthreads();
    if (warp > 0) return;
#pragma unroll
    for (int at = 0; at < 4 * TILES * (SPLIT - 1); at++)
      sums[at % (4 * TILES) / 4][at % 4] += others[at / (4 * TILES)][at % (4 * TILES)][thread_in_warp()];
  }

  // A block takes the rows of a `turn`: a band for each warp, or one for all if they split it.
  static __forceinline__ void multiply(const Job& job, unsigned turn, unsigned group) {
    const int warp = warp_in_block(), stretches = (job.depth + STRETCH - 1) / STRETCH;
    const u64 band = (u64(turn) * (WARPS / SPLIT) + warp / SPLIT) * BAND, first_row = band + thread_in_warp() / 4;
    if (SPLIT == 1 && band >= job.rows) return;
    Sums sums[ROW_TILES] = {};
#pragma unroll UNROLL
    for (int stretch = warp % SPLIT; stretch < stretches; stretch += SPLIT) {
      Run left[2 * ROW_TILES], right[2 * ROW_TILES];
#pragma unroll
      for (int r = 0; r < 2 * ROW_TILES; r++) {
        const Pixel* row = static_cast<const Pixel*>(job.in) + min(first_row + 8 * r, job.rows - 1) * job.in_pitch;
        const int first = stretch * STRETCH + thread_in_warp() % 4 * RUN;
        left[r] = read_run<false>(job, row, first);
        if (FOLDED) right[r] = read_run<true>(job, row, first);
      }
      const double* weights = job.weights + (u64(group) * stretches + stretch) * (RUN * TILES * WARP) + thread_in_warp();
#pragma unroll
      for (int k = 0; k < RUN; k++) {
        double operands[2][ROW_TILES][2];
#pragma unroll
        for (int r = 0; r < 2 * ROW_TILES; r++) {
          operands[0][r / 2][r % 2] = FOLDED ? folded(left[r].at[k], right[r].at[RUN - 1 - k], 1) : left[r].at[k];
          if (FOLDED) operands[1][r / 2][r % 2] = folded(left[r].at[k], right[r].at[RUN - 1 - k], -1);
        }
#pragma unroll
        for (int tile = 0; tile < TILES; tile++) {
          const double weight = __ldg(weights + (k * TILES + tile) * WARP);
#pragma unroll
          for (int m = 0; m < ROW_TILES; m++) multiply_add(sums[m][tile], operands[tile >= EVEN][m], weight);
        }
      }
    }
#pragma unroll
    for (int m = 0; m < ROW_TILES; m++) {
      if constexpr (SPLIT > 1) add_warps(warp, sums[m]);
      if (warp % SPLIT == 0) store(job, first_row + 16 * m, group, sums[m]);
    }
  }

  // One block does the whole job, which has one group.
  static __forceinline__ void multiply_all(const Job& job) {
#pragma unroll 1
    for (unsigned turn = 0; turn * (WARPS / SPLIT * BAND) < job.rows; turn++) multiply(job, turn, 0);
  }

  static const void* row_at(const Job& job, u64 row) { return static_cast<const Pixel*>(job.in) + row * job.in_pitch; }
};
