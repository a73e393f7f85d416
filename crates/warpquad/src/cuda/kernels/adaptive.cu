// Runs a machine of adaptive integration. Each thread, or team of threads, takes one row through it,
// and then the next row of its warp.
#include "interpreter.cuh"
#include "quadrature.cuh"
#include "rows.cuh"
#include "single.cuh"
#include "warp.cuh"

// The general machine's blocks stand apart, or it would take minutes to compile.
#if IS_GENERAL
#define BLOCK_FUNCTION __noinline__
#else
#define BLOCK_FUNCTION __forceinline__
#endif

#include "formula.cuh"

// What `NEXT` is while a thread has no row, and the word of a result that is left for the general machine.
constexpr float IDLE = -1;
constexpr unsigned DEFERRED_WORD = 0xffff, FIRST_FAILURE = 2;

// A warp's groups of rows are spread evenly over the job. This is the row at a `place` among them.
inline u64 row_of_warp(const Job& job, unsigned place) {
  const unsigned within = place & job.group - 1, warp = threadIdx.x / WARP * gridDim.x + blockIdx.x;
  return u64(place - within) * (gridDim.x * (THREADS / WARP)) + (warp * job.group + within);
}

// The rows that a warp has yet to start. `serve` gives one to each thread that `wants` one, while there are any.
struct Queue {
  unsigned taken = 0;
#if IS_GENERAL
  // Of the last group that was taken. Few rows may have been deferred, so a whole group is looked at together.
  unsigned pending = 0;

  template <class Start> __forceinline__ void serve(const Job& job, bool wants, Start start) {
    for (unsigned wanting; (wanting = __ballot_sync(WHOLE_WARP, wants)) != 0;) {
      if (pending == 0) {
        const u64 first = row_of_warp(job, taken), row = first + thread_in_warp();
        if (first >= job.rows || __any_sync(WHOLE_WARP, *job.brake)) return;
        const bool exists = thread_in_warp() < job.group && row < job.rows;
        pending = __ballot_sync(WHOLE_WARP, exists && !(job.resumes && job.out[row * PARTS].word != DEFERRED_WORD));
        taken += job.group;
      }
      const int rank = rank_among(wanting);
      if (wants && rank < __popc(pending)) {
        start(row_of_warp(job, taken - job.group) + __fns(pending, 0, rank + 1)), wants = false;
      }
      pending = __ballot_sync(WHOLE_WARP, (pending >> thread_in_warp() & 1) && rank_among(pending) >= __popc(wanting));
    }
  }
#else
  template <class Start> __forceinline__ void serve(const Job& job, bool wants, Start start) {
    const u64 row = row_of_warp(job, taken + rank_among(__ballot_sync(WHOLE_WARP, wants)));
    if (wants && row < job.rows) start(row);
    taken += __popc(__ballot_sync(WHOLE_WARP, wants && row < job.rows));
  }
#endif
};

template <int FROM, int TO> __forceinline__ void run_blocks(Row& row, const Job& job) {
  if constexpr (FROM < TO) {
    if (row.NEXT == FROM) run<FROM>(row, job);
    __syncwarp();
    run_blocks<FROM + 1, TO>(row, job);
  }
}

// The last warp to finish reports the count and clears it, which spares the host a fill and a copy.
static __noinline__ void sign_off(const Job& job, unsigned found) {
  if (found > 0) atomicAdd(&job.counts->found, found);
  __threadfence();
  __syncwarp();
  if (thread_in_warp() > 0 || atomicAdd(&job.counts->warps_done, 1) + 1 < gridDim.x * (THREADS / WARP)) return;
  __threadfence();
  *job.report = atomicAdd(&job.counts->found, 0);
  *job.counts = {};
}

extern "C" __global__ void __launch_bounds__(THREADS, RESIDENT_BLOCKS)
integrate_rows(const __grid_constant__ Columns columns, const __grid_constant__ Job job) {
  Queue queue;
  // No block reads a variable before one has set it, but the compiler cannot see that. If one has no value here, it may
  // be worked out again from operands that are gone. The first row's parameters keep those that all rows share constant.
  Row row = {};
  load(row, columns, {0});
  row.NEXT = IDLE;
  unsigned number = 0, found = 0;
  const int leader = HAS_TEAMS ? thread_in_warp() & -job.team : thread_in_warp();
  const bool leads = leader == thread_in_warp();
  for (unsigned round = 1;; round++) {
    if (round % ROUNDS_BETWEEN_CHECKS == 0 && __any_sync(WHOLE_WARP, *job.brake)) break;
    queue.serve(job, row.NEXT == IDLE && leads, [&](u64 own) { number = own, row.NEXT = 0; });
    if (HAS_TEAMS) number = value_of(leader, number), row.NEXT = value_of(leader, row.NEXT);
    if (row.NEXT == 0) load(row, columns, {number});
    if (__all_sync(WHOLE_WARP, row.NEXT == IDLE)) break;
    run_blocks<0, SAMPLING_BLOCK>(row, job);
    // Sampling costs the most, so it waits while enough rows could still join it.
    const int others = __popc(__ballot_sync(WHOLE_WARP, row.NEXT != IDLE && row.NEXT != SAMPLING_BLOCK));
    if (others < QUORUM && row.NEXT == SAMPLING_BLOCK) run<SAMPLING_BLOCK>(row, job);
    __syncwarp();
    run_blocks<SAMPLING_BLOCK + 1, BLOCKS>(row, job);
    if (row.NEXT >= DONE && leads) {
      Integral* out = job.out + u64(number) * PARTS;
      store(row, out);
      if (row.NEXT > DONE) out->word = DEFERRED_WORD, found++;
      if (IS_GENERAL) for (int k = 0; k < PARTS; k++) found += out[k].word % 0x10000 >= FIRST_FAILURE;
    }
    if (row.NEXT >= DONE) row.NEXT = IDLE;
  }
  sign_off(job, found);
}
