// The special functions that CUDA lacks. They take the steps of formula/special, which gives their reasons.
#pragma once
#include "series.cuh"

template <int TERMS> __forceinline__ double chebyshev(const double (&series)[TERMS], double y) {
  double last = 0, before = 0;
#pragma unroll
  for (int k = TERMS - 1; k > 0; k--) {
    const double next = fma(2 * y, last, series[k] - before);
    before = last, last = next;
  }
  return fma(y, last, series[0] - before);
}

template <int TERMS> __forceinline__ double from_zero(const double (&series)[TERMS], double middle, double x) {
  return chebyshev(series, 1 - 2 * middle / (x + middle));
}

template <int ORDER> __forceinline__ double scaled_bessel_k(double x) {
  if (x > 1) return (ORDER == 0 ? chebyshev(K0_FAR, 2 / x - 1) : chebyshev(K1_FAR, 2 / x - 1)) * rsqrt(x);
  const double y = 2 * x * x - 1;
  if (ORDER == 0) return (chebyshev(K0_NEAR, y) - log(x) * chebyshev(I0_NEAR, y)) * exp(x);
  return (chebyshev(K1_NEAR, y) / fabs(x) + (x == 0 ? 0 : x * log(x)) * chebyshev(I1_NEAR, y)) * exp(x);
}
