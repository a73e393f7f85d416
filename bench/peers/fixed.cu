// Hand-written kernels for 2^23 integrals of exp(a*x) on [-3, 3]. Usage: fixed plain-cuda|tuned-cuda NODES
#include <cmath>
#include <string>
#include <utility>

#include "timing.cuh"

constexpr int ROWS = 1 << 23, MOST_NODES = 1600, THREADS = 256, EACH = 4;
__constant__ double NODES[MOST_NODES], WEIGHTS[MOST_NODES];

// What a CUDA user writes first: a thread for each integral, and the rule in constant memory.
__global__ void plain(int nodes, const double* slopes, double low, double high, double* out) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  const double half = (high - low) / 2, mid = (high + low) / 2, a = slopes[row];
  double sum = 0;
  for (int k = 0; k < nodes; k++) sum += WEIGHTS[k] * exp(a * (half * NODES[k] + mid));
  out[row] = sum * half;
}

// The fastest arrangement with CUDA's exp: four integrals a thread, and the rule in shared memory or read-only cache.
template <bool SHARED> __global__ void tuned(int nodes, const double2* rule, const double* slopes, double* out) {
  __shared__ double2 near[SHARED ? MOST_NODES : 1];
  if (SHARED) {
    for (int k = threadIdx.x; k < nodes; k += blockDim.x) near[k] = rule[k];
    __syncthreads();
  }
  const int first = blockIdx.x * blockDim.x * EACH + threadIdx.x;
  double a[EACH], sum[EACH] = {};
  for (int e = 0; e < EACH; e++) a[e] = 3 * slopes[first + e * blockDim.x];
#pragma unroll 4
  for (int k = 0; k < nodes; k++) {
    const double2 node = SHARED ? near[k] : __ldg(rule + k);
    for (int e = 0; e < EACH; e++) sum[e] += node.y * exp(a[e] * node.x);
  }
  for (int e = 0; e < EACH; e++) out[first + e * blockDim.x] = 3 * sum[e];
}

// Newton's method on the recurrence.
double2 node_and_weight(int n, int k) {
  double x = cos(M_PI * (k + 0.75) / (n + 0.5)), slope = 1;
  for (int step = 0; step < 8; step++) {
    double value = 1, before = 0;
    for (int j = 1; j <= n; j++) before = std::exchange(value, ((2 * j - 1) * x * value - (j - 1) * before) / j);
    slope = n * (x * value - before) / (x * x - 1);
    x -= value / slope;
  }
  return {x, 2 / ((1 - x * x) * slope * slope)};
}

int main(int, char** arguments) {
  const int nodes = atoi(arguments[2]);
  std::vector<double2> rule;
  std::vector<double> x, w;
  for (int k = 0; k < nodes; k++) {
    rule.push_back(node_and_weight(nodes, k));
    x.push_back(rule[k].x);
    w.push_back(rule[k].y);
  }
  ok(cudaMemcpyToSymbol(NODES, x.data(), nodes * sizeof(double)));
  ok(cudaMemcpyToSymbol(WEIGHTS, w.data(), nodes * sizeof(double)));
  const auto a = uniform<double>(ROWS, 0.5, 1.5);
  const double* slopes = upload(a);
  const double2* table = upload(rule);

  auto checked_seconds = [&](auto launch) {
    double* out = upload(std::vector<double>(ROWS));
    const double seconds = median_seconds([&] { launch(out); });
    const auto values = download(out, ROWS);
    for (int row = 0; row < ROWS; row += 4099) {
      double sum = 0;
      for (int k = 0; k < nodes; k++) sum += 3 * w[k] * exp(3 * a[row] * x[k]);
      const double truth = nodes < 64 ? sum : 2 * sinh(3 * a[row]) / a[row];
      require(fabs(values[row] / truth - 1) < 1e-12, "a wrong integral");
    }
    return seconds;
  };
  auto time_tuned = [&](auto kernel) {
    return checked_seconds([&](double* out) { kernel<<<ROWS / THREADS / EACH, THREADS>>>(nodes, table, slopes, out); });
  };
  printf("%.9g\n",
         arguments[1] == std::string("plain-cuda")
             ? checked_seconds([&](double* out) { plain<<<ROWS / THREADS, THREADS>>>(nodes, slopes, -3, 3, out); })
             : std::min(time_tuned(tuned<true>), time_tuned(tuned<false>)));
}
