// Arithmetic without branches, for where the last bit does not matter.
#pragma once
#include "steps.cuh"

// Good to six digits. They take a subnormal number for 0, and give 0 in place of one.
inline double rough_inverse(double a) {
  asm("rcp.approx.ftz.f64 %0, %0;" : "+d"(a));
  return a;
}

inline double rough_inverse_root(double a) {
  asm("rsqrt.approx.ftz.f64 %0, %0;" : "+d"(a));
  return a;
}

template <int TERMS> inline double horner(const double (&series)[TERMS], double x) {
  double sum = series[TERMS - 1];
#pragma unroll
  for (int at = TERMS - 2; at >= 0; at--) sum = fma(sum, x, series[at]);
  return sum;
}

// For samples and their noise, within an ulp or two. Where an operand is 0, infinite or out of range these give NaN,
// which has the panel sampled again with care.
namespace formula {

inline double quick_quotient(double a, double b) {
  double inverse = rough_inverse(b);
  if (__double2hiint(inverse) << 1 == 0) inverse = NOT_A_NUMBER;
  const double miss = fma(-b, inverse, 1);
  inverse = fma(inverse, fma(miss, miss, miss), inverse);
  const double quotient = a * inverse;
  return fma(fma(-b, quotient, a), inverse, quotient);
}

inline double quick_inverse_root(double a) {
  const double inverse = rough_inverse_root(a), miss = fma(-a * inverse, inverse, 1);
  return fma(inverse * miss, fma(miss, 0.375, 0.5), inverse);
}

inline double quick_sqrt(double a) {
  const double inverse = quick_inverse_root(a), root = a * inverse;
  return fma(fma(-root, root, a), 0.5 * inverse, root);
}

// (2^k - 1) + 2^k (e^r - 1), where x = k ln 2 + r. CUDA's own spends half its instructions on loading constants.
inline double quick_expm1(double x) {
  // The high words of -40, below which the value is -1, and of 708.
  constexpr unsigned LOWEST = 0xc0440000, HIGHEST = 0x40862000;
  const unsigned word = __double2hiint(x);
  x = __hiloint2double(word - LOWEST <= 0xfff00000 - LOWEST ? LOWEST : word, __double2loint(x));
  const double rounded = fma(x, LOG2_E, ROUNDER), k = rounded - ROUNDER;
  const double r = fma(k, -LN_2_WORDS[1], fma(k, -LN_2_WORDS[0], x));
  const double power = __hiloint2double(int(word) < int(HIGHEST) ? __double2loint(rounded) + 1023 << 20 : -1, 0);
  return fma(power, fma(r * r, horner(EXPM1, r), r), power - 1);
}

// x = k pi + r.
inline double quick_sin(double x) {
  const double rounded = fma(x, INVERSE_PI, ROUNDER), k = rounded - ROUNDER;
  const double r = fma(k, -PI_WORDS[2], fma(k, -PI_WORDS[1], fma(k, -PI_WORDS[0], x))), square = r * r;
  const double sine = fma(square * r, horner(SINE, square), r);
  const bool is_reducible = fabsf(__int_as_float(__double2hiint(x))) < __int_as_float((1023 + 30) << 20);
  return __hiloint2double(is_reducible ? __double2hiint(sine) ^ __double2loint(rounded) << 31 : -1,
                          __double2loint(sine));
}

}  // namespace formula
