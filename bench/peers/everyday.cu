// The everyday integrals, by a hand-written kernel.
#include "bisection.cuh"
#include "everyday.h"
#include "timing.cuh"

#define EACH(number, integrand, shape, lower, upper, ...)                                         \
  __global__ void integrate_##number(int rows, const double* columns, double* out) {              \
    const int row = blockIdx.x * blockDim.x + threadIdx.x;                                        \
    if (row >= rows) return;                                                                      \
    [[maybe_unused]] const double p = columns[row], q = columns[rows + row], r = columns[2 * rows + row]; \
    const auto f = [=](double x) { return integrand; };                                           \
    if constexpr (shape == NEITHER) out[row] = bisect(f, lower, upper);                           \
    else if constexpr (shape == BOTH) out[row] = bisect_line(f);                                  \
    else out[row] = shape == UPPER ? bisect_half_line(f, lower, 1) : bisect_half_line(f, upper, -1); \
  }
#include "everyday_list.h"
#undef EACH

int main(int count, char** words) {
  require(count == 3, "usage: NUMBER ROWS");
  const int number = atoi(words[1]), rows = atoi(words[2]);
  std::vector<double> drawn(PARAMETERS * rows);
  for (int at = 0; at < PARAMETERS * rows; at++) drawn[at] = draw(number, at / rows, at % rows);
  double *columns = upload(drawn), *out = allocate<double>(rows);
#define EACH(number, ...) integrate_##number,
  void (*kernels[])(int, const double*, double*) = {
#include "everyday_list.h"
  };
  const double seconds = median_seconds([&] { kernels[number]<<<(rows + THREADS - 1) / THREADS, THREADS>>>(rows, columns, out); });
  require(is_right(number, download(out, rows).data()), "a wrong integral");
  printf("%.9g\n", seconds);
}
