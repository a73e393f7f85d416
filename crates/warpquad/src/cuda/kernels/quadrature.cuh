// A job of adaptive integration, and the sum over a rule's nodes. The layouts match cuda/adaptive.rs.
#pragma once
#include "quick.cuh"

struct Integral {
  double value, error;
  unsigned evaluations, word;
};

struct Counts {
  u64 found, warps_done;
};

struct Job {
  // Nodes with their weights: by octaves, then by node, then by rule. So rules of any length share cache lines.
  const double2* rules;
  Integral* out;
  Counts* counts;
  // Where the host wants the number of results that are failures, or that are deferred.
  u64* report;
  // The host sets this to have no more rows started.
  const volatile unsigned* brake;
  u64 rows;
  // A warp takes so many rows at a time, and only deferred ones if `resumes`.
  unsigned group, resumes;
  double rtol, atol, most_work;
};

template <int COUNT> struct Terms {
  double of[COUNT];
};

// For each of the `terms` of a point: the sum of its weighted values, or the largest of them.
template <bool... ARE_LARGEST, class Function>
__forceinline__ auto quadrature(const Job& job, int nodes, int octaves, double scale, double offset, Function terms) {
  constexpr int COUNT = sizeof...(ARE_LARGEST), RULES = MOST_NODES / 2;
  constexpr bool IS_LARGEST[] = {ARE_LARGEST...};
  const double2* entry = job.rules + octaves * MOST_NODES * RULES + nodes / 2 - 1;
  Terms<COUNT> sums = {};
#pragma unroll 1
  for (int left = nodes; left > 0; left -= NODES_AT_ONCE) {
#pragma unroll
    for (int at = 0; at < NODES_AT_ONCE; at++, entry += RULES) {
      const double2 node = __ldg(entry);
      const Terms<COUNT> own = terms(fma(node.x, scale, offset));
#pragma unroll
      for (int k = 0; k < COUNT; k++) {
        sums.of[k] = IS_LARGEST[k] ? fmax(sums.of[k], own.of[k] * node.y) : fma(own.of[k], node.y, sums.of[k]);
      }
    }
  }
  return sums;
}
