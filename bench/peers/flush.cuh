// Reads a buffer several times the size of L2, which leaves the cache full of clean, useless lines.
#pragma once

extern "C" __global__ void flush_by_reading(int4* junk, unsigned long long count) {
  int seen = 0;
  for (unsigned long long i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
    seen ^= junk[i].x;
  if (seen == 12345) junk->y = seen;
}
