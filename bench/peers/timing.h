// What the C peers share: their rows, their timing and their check.
#pragma once
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { ROWS = 1 << 18, NODES = 64, RUNS = 15 };
static double slopes[ROWS], out[ROWS];

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + 1e-9 * time.tv_nsec;
}

static int ascending(const void* a, const void* b) { return (*(double*)a > *(double*)b) - (*(double*)a < *(double*)b); }

// Prints the median time that `integrate` takes to fill `out` with the integrals of exp(slope * x) on [-3, 3].
static int report(void (*integrate)(void)) {
  for (int row = 0; row < ROWS; row++) slopes[row] = 0.5 + drand48();
  double seconds[RUNS];
  for (int run = 0; run < RUNS; run++) {
    const double start = now();
    integrate();
    seconds[run] = now() - start;
  }
  for (int row = 0; row < ROWS; row++)
    if (fabs(out[row] * slopes[row] / (2 * sinh(3 * slopes[row])) - 1) > 1e-12)
      return fputs("a wrong integral\n", stderr), 1;
  qsort(seconds, RUNS, sizeof(double), ascending);
  printf("%.9g\n", seconds[RUNS / 2]);
  return 0;
}
