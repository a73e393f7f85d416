// The five adaptive workloads, by a hand-written kernel.
#include "bisection.cuh"
#include "integrands.h"
#include "timing.cuh"

template <int KIND> __global__ void integrate(int rows, const double* ps, const double* qs, double* out) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  const double p = ps[row], q = qs[row];
  const auto f = [=](double x) { return integrand(KIND, x, p, q); };
  if constexpr (KIND == FERMI) out[row] = bisect_half_line(f, 0, 1);
  else out[row] = bisect(f, 0, upper_limit(KIND, p));
}

int main(int count, char** words) {
  require(count == 3, "usage: INTEGRAND ROWS");
  const int kind = kind_called(words[1]), rows = atoi(words[2]);
  std::vector<double> ps(rows), qs(rows);
  for (int row = 0; row < rows; row++) draw(kind, &ps[row], &qs[row]);
  double *p = upload(ps), *q = upload(qs), *out = allocate<double>(rows);
  void (*kernels[])(int, const double*, const double*, double*) = {
      integrate<DISTANCE>, integrate<PEAK>, integrate<FERMI>, integrate<WAVE>, integrate<ENDPOINT>};
  const double seconds = median_seconds([&] { kernels[kind]<<<(rows + THREADS - 1) / THREADS, THREADS>>>(rows, p, q, out); });
  require(is_mostly_right(kind, rows, ps.data(), qs.data(), download(out, rows).data()), "a wrong integral");
  printf("%.9g\n", seconds);
}
