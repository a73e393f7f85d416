// J0 and J1. Beyond 8, CUDA's own promise only 5e-12, so there we use Hankel's form:
// J = sqrt(2 / (pi x)) (P cos w - Q sin w), with w = x - (2 ORDER + 1) pi / 4.
#pragma once
#include "coefficients.cuh"

template <int ORDER> __forceinline__ double bessel_j(double signed_x) {
  const double x = fabs(signed_x);
  if (!(x > 8 && isfinite(x))) return ORDER == 0 ? j0(signed_x) : j1(signed_x);
  const double inverse = 8 / x, square = inverse * inverse;
  double p = 0, q = 0, sine, cosine;
#pragma unroll
  for (int k = HANKEL_TERMS - 1; k >= 0; k--) {
    p = fma(p, square, HANKEL[ORDER][0][k]);
    q = fma(q, square, HANKEL[ORDER][1][k]);
  }
  q *= inverse;
  sincos(x, &sine, &cosine);
  constexpr double INVERSE_ROOT_PI = 0.5641895835477563;
  const double size = INVERSE_ROOT_PI * rsqrt(x);
  if (ORDER == 0) return size * (p * (cosine + sine) - q * (sine - cosine));
  return copysign(size, signed_x) * (p * (sine - cosine) + q * (sine + cosine));
}
