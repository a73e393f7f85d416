// Fixed Gauss-Legendre rules. Both arrangements add in the order that math/integrate.rs defines.
#include "functions.cuh"
#include "rows.cuh"
#include "warp.cuh"
#include "wide.cuh"

#include "formula.cuh"

constexpr int GROUP = WARP * RUN;
// Only short formulas get four lanes, and only they gain from unrolling.
constexpr int UNROLL = LANES < 4 ? 1 : FEW_NODES > 0 ? FEW_NODES : 8;

struct Job {
  // Nodes with weights that add up to 1. Node k of run j in a group stands at k * WARP + j.
  const double2* rule;
  double* out;
  u64 first_row, rows;
  int nodes, groups;
};

// The formula for the rows in a thread's lanes, with their ranges.
struct Integrand {
  Formula formula;
  Pack mid, half;

  __forceinline__ Integrand(const Columns& columns, const RowNumbers& rows) : formula(columns, rows) {
    const Pack lower = formula.output1(), upper = formula.output2();
    EACH_LANE mid[i] = 0.5 * upper[i] + 0.5 * lower[i];
    EACH_LANE half[i] = 0.5 * upper[i] - 0.5 * lower[i];
  }

  __forceinline__ Pack sum_run(const double2* run, int count) const {
    Pack sum = {};
    // Each node is fetched a step ahead, since no load moves up past the branch in exp.
    double2 next = __ldg(run);
#pragma unroll UNROLL
    for (int k = 0; k < count; k++) {
      const double2 node = next;
      next = __ldg(run + (k + 1) * WARP);
      Pack x;
      EACH_LANE x[i] = fma(half[i], node.x, mid[i]);
      const Pack value = formula.output0(x);
      EACH_LANE sum[i] = fma(value[i], node.y, sum[i]);
    }
    return sum;
  }
};

inline double integral(double mean, double half) { return half == 0 ? 0 : mean * (half + half); }

#if !SHARED_ROWS

__forceinline__ Pack sum_group(const Integrand& integrand, const double2* group, int count) {
  Pack sum = {};
#pragma unroll 1
  for (; count > 0; count -= RUN, group++) {
    const Pack run = integrand.sum_run(group, min(count, RUN));
    EACH_LANE sum[i] += run[i];
  }
  return sum;
}

// Each thread integrates LANES rows at a time.
extern "C" __global__ void __launch_bounds__(THREADS)
integrate_rows(const __grid_constant__ Columns columns, Job job) {
  constexpr u64 TILE = THREADS * LANES;
  prefetch_tile(columns, 0, TILE, blockIdx.x);
  prepare_exp();
  for (u64 first = blockIdx.x * TILE + threadIdx.x; first < job.rows; first += gridDim.x * TILE) {
    prefetch_tile(columns, first - threadIdx.x, TILE, gridDim.x);
    RowNumbers rows;
    EACH_LANE rows[i] = min(first + i * THREADS, job.rows - 1);
    const Integrand integrand(columns, rows);
#if ONE_GROUP
    const Pack mean = sum_group(integrand, job.rule, FEW_NODES > 0 ? FEW_NODES : job.nodes);
#else
    Lanes<Wide<double>> sums = {};
    for (int start = 0; start < job.nodes; start += GROUP) {
      const Pack group = sum_group(integrand, job.rule + start, min(job.nodes - start, GROUP));
      EACH_LANE sums[i].add(group[i]);
    }
    Pack mean;
    EACH_LANE mean[i] = sums[i].rounded();
#endif
    EACH_LANE if (first + i * THREADS < job.rows) job.out[first + i * THREADS] = integral(mean[i], integrand.half[i]);
  }
}

#else

// Each warp sums one group of LANES rows, a run in each thread. Neighbouring warps share the group.
extern "C" __global__ void __launch_bounds__(THREADS)
sum_groups(const __grid_constant__ Columns columns, Job job, double* sums) {
  prepare_exp();
  const unsigned thread = thread_in_warp(), packs = (job.rows + LANES - 1) / LANES,
                 warps = gridDim.x * (THREADS / WARP);
  for (unsigned task = (blockIdx.x * THREADS + threadIdx.x) / WARP; task < packs * job.groups; task += warps) {
    const int group = task / packs, start = group * GROUP;
    const u64 first = task % packs * LANES;
    RowNumbers rows;
    EACH_LANE rows[i] = job.first_row + min(first + i, job.rows - 1);
    const int count = min(job.nodes - start - int(thread) * RUN, RUN);
    const Pack run = Integrand(columns, rows).sum_run(job.rule + start + thread, count);
    Pack sum = {};
#pragma unroll 8
    for (int from = 0; from < WARP; from++) EACH_LANE sum[i] += value_of(from, run[i]);
    EACH_LANE if (thread == 0 && first + i < job.rows) sums[(first + i) * job.groups + group] = sum[i];
  }
}

// Each warp adds the groups of one row. It fetches them together and adds them in order; spare zeros change nothing.
extern "C" __global__ void __launch_bounds__(THREADS)
add_groups(const __grid_constant__ Columns columns, Job job, const double* sums) {
  prepare_exp();
  const u64 row = (blockIdx.x * THREADS + threadIdx.x) / WARP;
  if (row >= job.rows) return;
  const auto fetch = [&](int group) { return group < job.groups ? sums[row * job.groups + group] : 0; };
  Wide<double> mean = {};
  double next = fetch(thread_in_warp());
  for (int start = 0; start < job.groups; start += WARP) {
    const double fetched = next;
    next = fetch(start + WARP + thread_in_warp());
#pragma unroll
    for (int from = 0; from < WARP; from++) mean.add(value_of(from, fetched));
  }
  RowNumbers rows;
  EACH_LANE rows[i] = job.first_row + row;
  if (thread_in_warp() == 0) job.out[rows[0]] = integral(mean.rounded(), Integrand(columns, rows).half[0]);
}

#endif
