// The everyday integrals, for the peers in C and in CUDA. bench/run writes their list from everyday.csv, as
//   EACH(number, integrand, shape, lower, upper, the sum of the first CHECKED rows, the ranges of p, q and r).
#pragma once
#include <math.h>

#define pi M_PI

enum { PARAMETERS = 3, CHECKED = 100 };
// A shape says which limits are infinite.
enum { NEITHER, UPPER, LOWER, BOTH };

#define EACH(number, integrand, shape, lower, upper, sum, ...) {{__VA_ARGS__}, sum},
static const struct {
  double ranges[2 * PARAMETERS], sum;
} WORKLOADS[] = {
#include "everyday_list.h"
};
#undef EACH

// As src/everyday.rs does.
static double draw(int number, int parameter, int row) {
  const double primes[PARAMETERS] = {2, 3, 5}, *range = WORKLOADS[number].ranges + 2 * parameter;
  return range[0] + (range[1] - range[0]) * fmod((row + 1) * sqrt(primes[parameter]), 1);
}

static int is_right(int number, const double* values) {
  double sum = 0;
  for (int row = 0; row < CHECKED; row++) sum += values[row];
  return fabs(sum / WORKLOADS[number].sum - 1) < 1e-8;
}
