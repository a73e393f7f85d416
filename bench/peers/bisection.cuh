// What a CUDA user writes by hand: a thread for each integral, which halves its worst Gauss-Kronrod panel.
#pragma once
#include "kronrod21.cuh"

constexpr int MOST_PANELS = 128, THREADS = 128;

// The value and QUADPACK's estimate of its error.
template <class F> __device__ void panel(F integrand, double a, double b, double& value, double& error) {
  const double half = (b - a) / 2, mid = (a + b) / 2;
  double kronrod = 0, gauss = 0, spread = 0, f[21];
#pragma unroll
  for (int j = 0; j < 21; j++) {
    f[j] = integrand(mid + half * KX[j]);
    kronrod += KW[j] * f[j];
    if (j & 1) gauss += GW[j] * f[j];
  }
#pragma unroll
  for (int j = 0; j < 21; j++) spread += KW[j] * fabs(f[j] - kronrod / 2);
  const double ratio = 200 * fabs(kronrod - gauss) / spread;
  value = kronrod * half;
  error = spread > 0 ? half * spread * fmin(1., ratio * sqrt(ratio)) : 0;
}

template <class F> __device__ double bisect(F integrand, double lower, double upper) {
  double starts[MOST_PANELS], ends[MOST_PANELS], values[MOST_PANELS], errors[MOST_PANELS];
  starts[0] = lower;
  ends[0] = upper;
  panel(integrand, lower, upper, values[0], errors[0]);
  double value = values[0], error = errors[0];
  for (int used = 1; error > 1e-8 * fabs(value) && used < MOST_PANELS; used++) {
    int worst = 0;
    for (int j = 1; j < used; j++)
      if (errors[j] > errors[worst]) worst = j;
    value -= values[worst];
    error -= errors[worst];
    ends[used] = ends[worst];
    starts[used] = ends[worst] = (starts[worst] + ends[worst]) / 2;
    for (int side = 0; side < 2; side++) {
      const int j = side ? used : worst;
      panel(integrand, starts[j], ends[j], values[j], errors[j]);
      value += values[j];
      error += errors[j];
    }
  }
  return value;
}

// From an `end` out to infinity, in a `direction` of 1 or -1.
template <class F> __device__ double bisect_half_line(F integrand, double end, double direction) {
  const auto mapped = [=](double t) {
    const double stretch = 1 / (1 - t);
    return integrand(end + direction * t * stretch) * stretch * stretch;
  };
  return bisect(mapped, 0, 1);
}

template <class F> __device__ double bisect_line(F integrand) {
  const auto mapped = [=](double t) {
    const double stretch = 1 / (1 - t * t);
    return integrand(t * stretch) * (1 + t * t) * stretch * stretch;
  };
  return bisect(mapped, -1, 1);
}
