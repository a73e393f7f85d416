// The built-in functions, under the names and with the meanings of formula/function.rs.
#pragma once
#include "bessel.cuh"
#include "exp.cuh"
#include "pow.cuh"
#include "special.cuh"
#include "table.cuh"

#if INLINE_FUNCTIONS
#define FUNCTION __forceinline__
#else
#define FUNCTION static __noinline__
#endif

namespace formula {

inline double where(double condition, double a, double b) { return condition != 0 ? a : b; }
inline double min(double a, double b) { return a < b || a != a ? a : b; }
inline double max(double a, double b) { return a > b || a != a ? a : b; }
inline double abs(double a) { return ::fabs(a); }
inline double sign(double a) { return a != a ? a : (a > 0) - (a < 0); }
using ::ceil;
using ::floor;
using ::sqrt;

FUNCTION Pack exp(Pack a) { return exp_of_lanes(a); }
FUNCTION double j0(double a) { return bessel_j<0>(a); }
FUNCTION double j1(double a) { return bessel_j<1>(a); }
FUNCTION double sinc(double a) { return a == 0 ? 1 : ::sin(a) / a; }
FUNCTION double gamma(double a) { return ::tgamma(a); }
FUNCTION double i0e(double a) { return from_zero(I0E, 8, a) * rsqrt(1 + a); }
FUNCTION double i1e_falling(double a) { return from_zero(I1E, 8, a) * rsqrt(1 + a); }
FUNCTION double k0e(double a) { return scaled_bessel_k<0>(a); }
FUNCTION double k1e(double a) { return scaled_bessel_k<1>(a); }

FUNCTION double table(double u, double address) { return Table(address).derivative<0>(u); }
FUNCTION double table_slope(double u, double address) { return Table(address).derivative<1>(u); }
FUNCTION double table_curve(double u, double address) { return Table(address).derivative<2>(u); }
FUNCTION double table_index(double u, double address) { return Table(address).index(u); }
inline double table_header(double at, double address) { return Table(address).header(at); }
inline double table_knot(double at, double address) {
  return at >= 0 && at < Table(address).count() ? Table(address).knot(at)
                                                : copysign(__longlong_as_double(0x7ffull << 52), at);
}

#define UNARY(name) FUNCTION double name(double a) { return ::name(a); }
UNARY(cbrt) UNARY(expm1) UNARY(log) UNARY(log1p) UNARY(log2) UNARY(log10)
UNARY(sin) UNARY(cos) UNARY(tan) UNARY(asin) UNARY(acos) UNARY(atan)
UNARY(sinh) UNARY(cosh) UNARY(tanh) UNARY(asinh) UNARY(acosh) UNARY(atanh)
UNARY(erf) UNARY(erfc) UNARY(erfcx) UNARY(lgamma)

FUNCTION double pow(double a, double b) { return table_pow(a, b); }
FUNCTION double fmod(double a, double b) { return ::fmod(a, b); }
FUNCTION double atan2(double a, double b) { return ::atan2(a, b); }

// CUDA's overflows beside the largest double, even when the other side is negligible.
FUNCTION double hypot(double a, double b) {
  const double longer = max(abs(a), abs(b));
  return min(abs(a), abs(b)) < longer * 0x1p-27 ? longer : ::hypot(a, b);
}

}  // namespace formula
