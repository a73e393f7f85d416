// The FIRST step of a product; or for small items that and the SECOND, with what passes between them in shared memory.
#include "product_step.cuh"

#ifndef SECOND

extern "C" __global__ void __launch_bounds__(THREADS, RESIDENT_BLOCKS) product(const __grid_constant__ Job job) {
  // Blocks that run together share a group, and so find its weights in cache.
  const unsigned turns = gridDim.x / job.groups;
  FIRST::multiply(job, blockIdx.x % turns, blockIdx.x / turns);
}

#else

extern __shared__ __align__(16) double between[];

// The jobs are those of the first block, and later blocks take the items that follow.
extern "C" __global__ void __launch_bounds__(THREADS, RESIDENT_BLOCKS) product(Job first, Job second, u64 all_rows) {
  const u64 first_row = blockIdx.x * first.rows;
  second.out += blockIdx.x * second.rows * second.outputs;
  first.in = FIRST::row_at(first, first_row);
  first.rows = min(first.rows, all_rows - first_row);
  second.rows = first.rows_in_item.quotient(first.rows) * second.rows_in_item.value;
  second.in = first.out = between;
  FIRST::multiply_all(first);
  __syncthreads();
  SECOND::multiply_all(second);
}

#endif
