// The operations in f32, which keep the promises of formula/single.rs.
#pragma once
#include "steps.cuh"

namespace single {

constexpr float MARGIN = 0x1p-20f, LEAST_NORMAL = 0x1p-126f, LARGEST = 0x1.fffffep127f;

inline float narrow(double a) { return a; }
inline double widen(float a) { return a; }

inline float shorten(double a) {
  const float own = a;
  const bool is_normal = (fabsf(own) >= LEAST_NORMAL) & (fabsf(own) <= LARGEST);
  return is_normal | (a == 0) | (fabs(a) == INF) ? own : __int_as_float(0x7fc00000);
}

inline float both(float a, float b) { return (a != 0) & (b != 0); }
inline float any(float a, float b) { return (a != 0) | (b != 0); }
inline float where(float condition, float a, float b) { return condition != 0 ? a : b; }
inline float least(float a, float b) { return fminf(a, b); }
inline float greatest(float a, float b) { return fmaxf(a, b); }
inline float abs(float a) { return fabsf(a); }
inline float floor(float a) { return floorf(a); }
inline float ceil(float a) { return ceilf(a); }
inline float finite(float a) { return fabsf(a) <= LARGEST ? a : 0; }
inline float times(float a, float b) { return (a == 0) | (b == 0) ? 0 : a * b; }

#if __CUDA_ARCH__ >= 800
inline float min(float a, float b) {
  asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
}

inline float max(float a, float b) {
  asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
}
#else
inline float min(float a, float b) { return a < b || a != a ? a : b; }
inline float max(float a, float b) { return a > b || a != a ? a : b; }
#endif

inline float nearest(float low, float high) { return max(max(low, -high), 0); }
inline float farthest(float low, float high) { return fabsf(max(-low, high)); }

inline float quotient(float a, float b) {
  asm("div.full.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
}

inline float sqrt(float a) {
  asm("sqrt.approx.f32 %0, %0;" : "+f"(a));
  return a;
}

inline float exp(float a) {
  a *= 1.44269504f;
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(a));
  return a;
}

inline float log(float a) {
  asm("lg2.approx.ftz.f32 %0, %0;" : "+f"(a));
  return a * 0.693147181f;
}

// Rounding up keeps an overflow and an underflow on the safe side. The margin's own size is capped, for -∞ to stay so.
inline float up(float a) { return __fmaf_ru(fminf(fabsf(a), LARGEST), MARGIN, a); }
inline float down(float a) { return -up(-a); }
inline float add_up(float a, float b) { return __fmaf_ru(fminf(fabsf(a) + fabsf(b), LARGEST), MARGIN, __fadd_ru(a, b)); }
inline float add_down(float a, float b) { return -add_up(-a, -b); }
inline float times_up(float a, float b) { return min(fabsf(a), fabsf(b)) == 0 ? 0 : up(__fmul_ru(a, b)); }
inline float times_down(float a, float b) { return -times_up(-a, b); }

}  // namespace single
