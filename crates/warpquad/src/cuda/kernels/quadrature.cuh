// A job of adaptive integration, and the sum over a rule's nodes. The layouts match cuda/adaptive.rs.
#pragma once
#include "quick.cuh"
#include "warp.cuh"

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
  // A warp takes so many rows at a time, which is a power of two, and only deferred ones if `resumes`.
  unsigned group, resumes;
  // So many neighbouring threads take each row, and share its samples. It is a power of two.
  u64 team;
  double rtol, atol, most_work;
};

// A thread alone takes two nodes at once, which hides their latency. Rules have an even number.
constexpr int AT_ONCE = HAS_TEAMS ? 1 : 2;

template <int COUNT> struct Terms {
  double of[COUNT];
};

// As in symbolic/machine.rs.
enum class Reduction { Sum, Largest, Last };

// Reduces each of the `terms` of a point over the nodes. Each thread of a team adds all the terms in order, so the bits do
// not depend on the team's size.
template <Reduction... REDUCTIONS, class Function>
__forceinline__ auto quadrature(const Job& job, int nodes, int octaves, double scale, double offset, Function terms) {
  constexpr int COUNT = sizeof...(REDUCTIONS), RULES = MOST_NODES / 2;
  constexpr Reduction OF[] = {REDUCTIONS...};
  const int team = HAS_TEAMS ? job.team : 1, member = thread_in_warp() & team - 1;
  const unsigned mates = WHOLE_WARP >> WARP - team << thread_in_warp() - member;
  const double2* rule = job.rules + octaves * MOST_NODES * RULES + nodes / 2 - 1;
  Terms<COUNT> sums = {};
  const auto add = [&](int k, double term, double weight) {
    if (OF[k] == Reduction::Sum) sums.of[k] = fma(term, weight, sums.of[k]);
    if (OF[k] == Reduction::Largest) sums.of[k] = fmax(sums.of[k], term * weight);
    if (OF[k] == Reduction::Last) sums.of[k] = term;
  };
#pragma unroll 1
  for (int left = nodes; left > 0; left -= AT_ONCE * team) {
#pragma unroll
    for (int at = 0; at < AT_ONCE; at++, rule += team * RULES) {
      const double2 node = __ldg(rule + (HAS_TEAMS ? min(member, left - 1) * RULES : 0));
      const Terms<COUNT> own = terms(fma(node.x, scale, offset));
#pragma unroll 1
      for (int mate = 0; mate < (HAS_TEAMS ? min(team, left) : 1); mate++) {
        const auto of_mate = [&](double value) { return team > 1 ? __shfl_sync(mates, value, mate, team) : value; };
        const double weight = of_mate(node.y);
#pragma unroll
        for (int k = 0; k < COUNT; k++) add(k, of_mate(own.of[k]), weight);
      }
    }
  }
  return sums;
}
