// Ordered selection in a single pass. Each warp packs what it keeps of its own stretch of rows into shared memory,
// and copies that out once the tile knows how many rows were kept before it.
#include "functions.cuh"
#include "lookback.cuh"
#include "rows.cuh"

#include "formula.cuh"

// What is KEPT of each row.
#define NOTHING 0
#define INDEX 1
#define FORMULA 2
#define COLUMN 3

using Value = VALUE;
constexpr int WARPS = THREADS / WARP, STRETCH = WARP * ROWS_EACH, TILE = WARPS * STRETCH;

extern __shared__ Value packed[];

struct Job {
  u64 rows;
  // The number of the first row, for INDEX.
  u64 first_index;
  // Values past `room` are counted but not written.
  Value* out;
  u64 room;
  // The count so far. It is read only if the selection began in an earlier launch.
  u64* count;
  unsigned resumes, tiles_ahead;
  Turn turn;
};

// A predicated store to shared memory. Written as an `if`, it becomes a branch around the address's arithmetic.
inline void store_if(bool wanted, unsigned address, Value value) {
  u64 bits = 0;
  memcpy(&bits, &value, sizeof(Value));
  asm volatile("{ .reg .pred p; setp.ne.b32 p, %0, 0; @p st.shared.b%3 [%1], %2; }" ::"r"(int(wanted)), "r"(address),
               "l"(bits), "n"(8 * sizeof(Value))
               : "memory");
}

// Packs a stretch, and returns how many rows it keeps. A WHOLE stretch needs no test against the end.
template <bool WHOLE> __forceinline__ int pack(const Columns& columns, const Job& job, u64 first, Value* to) {
  const unsigned earlier_threads = (1u << thread_in_warp()) - 1, start = __cvta_generic_to_shared(to);
  int count = 0;
#pragma unroll 1
  for (int done = 0; done < STRETCH; done += WARP * LANES) {
    const u64 row = first + done + thread_in_warp();
    RowNumbers rows;
    EACH_LANE rows[i] = WHOLE ? row + i * WARP : min(row + i * WARP, job.rows - 1);
    const Formula formula(columns, rows);
    const Pack condition = formula.output0();
    Lanes<Value> values;
#if KEPT == FORMULA
    values = formula.output1();
#elif KEPT == COLUMN
    EACH_LANE values[i] = columns.at[KEPT_COLUMN].stored<KEPT_LAYOUT, Value>(rows[i]);
#else
    EACH_LANE values[i] = job.first_index + rows[i];
#endif
    EACH_LANE {
      const bool keep = condition[i] != 0 && (WHOLE || row + i * WARP < job.rows);
      const unsigned keepers = __ballot_sync(WHOLE_WARP, keep);
      if (KEPT != NOTHING)
        store_if(keep, start + sizeof(Value) * (count + __popc(keepers & earlier_threads)), values[i]);
      count += __popc(keepers);
    }
  }
  return count;
}

// The first warp turns the warps' counts into the place where each one's values start.
__forceinline__ void place_warps(const Job& job, int tile, u64* places) {
  const int own = thread_in_warp() < WARPS ? places[thread_in_warp()] : 0;
  int through = own;
#pragma unroll
  for (int gap = 1; gap < WARPS; gap *= 2) {
    const int before = __shfl_up_sync(WHOLE_WARP, through, gap);
    if (thread_in_warp() >= gap) through += before;
  }
  const Count total = {u64(__shfl_sync(WHOLE_WARP, through, WARPS - 1))};
  const Board<Count> board = {job.turn.entries()};
  if (tile > 0) board.post(tile, board.TOTAL, total);
  const Count base = tile > 0 ? board.sum_before(tile, nullptr) : Count{job.resumes ? *job.count : 0};
  __syncwarp();
  board.post(tile, board.THROUGH, base + total);
  if (tile + 1 == gridDim.x && thread_in_warp() == 0) *job.count = (base + total).rows;
  if (thread_in_warp() < WARPS) places[thread_in_warp()] = base.rows + through - own;
}

extern "C" __global__ void __launch_bounds__(THREADS, RESIDENT_BLOCKS)
select_rows(const __grid_constant__ Columns columns, const __grid_constant__ Job job) {
  __shared__ unsigned ticket;
  __shared__ u64 places[WARPS];
  if (gridDim.x <= FEW_TILES) job.turn.fetch_meanwhile(columns, TILE, 2 * Count::WORDS);
  if (threadIdx.x == 0) ticket = job.turn.take_ticket();
  job.turn.wipe_stale();
  __syncthreads();
  const int tile = uniform(ticket), warp = warp_in_block();
  prefetch_tile(columns, u64(tile) * TILE, TILE, job.tiles_ahead);
  const u64 first = u64(tile) * TILE + warp * STRETCH;
  Value* own = packed + warp * STRETCH;
  const int count = first + STRETCH <= job.rows ? pack<true>(columns, job, first, own)
                    : first < job.rows          ? pack<false>(columns, job, first, own)
                                                : 0;
  if (thread_in_warp() == 0) places[warp] = count;
  __syncthreads();
  if (warp == 0) place_warps(job, tile, places);
  if (KEPT == NOTHING) return;
  __syncthreads();

  const u64 place = places[warp];
  const int fitting = min(u64(count), job.room - min(place, job.room));
  // Starting from a multiple of 32 values keeps each store within one or two lines.
#pragma unroll 4
  for (int at = thread_in_warp() - int(place % WARP); at < fitting; at += WARP)
    if (at >= 0) job.out[place + at] = own[at];
}
