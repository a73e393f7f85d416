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

// The rows that a warp has yet to start. Its groups of rows are spread evenly over the job.
struct Queue {
  u64 first, next;
  unsigned pending = 0;

  // Gives a row to each thread that `wants` one, while there are any.
  template <class Start> __forceinline__ void serve(const Job& job, bool wants, Start start) {
    const unsigned own = 1u << thread_in_warp();
    for (unsigned wanting; (wanting = __ballot_sync(WHOLE_WARP, wants)) != 0;) {
      if (pending == 0) {
        if (next >= job.rows) return;
        first = next, next += u64(job.group) * gridDim.x * (THREADS / WARP);
        const u64 row = first + thread_in_warp();
        const bool exists = thread_in_warp() < job.group && row < job.rows;
        pending = __ballot_sync(WHOLE_WARP, exists && !(IS_GENERAL && job.resumes && job.out[row * PARTS].word != DEFERRED_WORD));
        if (IS_GENERAL && __any_sync(WHOLE_WARP, *job.brake)) next = job.rows, pending = 0;
      }
      const int rank = __popc(wanting & own - 1);
      unsigned place = __ffs(pending) - 1 + rank;
      if (IS_GENERAL) place = __fns(pending, 0, rank + 1);
      if (wants && rank < __popc(pending)) start(first + place), wants = false;
      pending = __ballot_sync(WHOLE_WARP, (pending & own) && __popc(pending & own - 1) >= __popc(wanting));
    }
  }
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
  queue.next = u64(job.group) * (threadIdx.x / WARP * gridDim.x + blockIdx.x);
  Row row;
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
