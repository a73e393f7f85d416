// The operations that only adaptive integration and routines use, with the meanings of formula/function.rs.
#pragma once
#include "functions.cuh"

#define INF __longlong_as_double(0x7ffull << 52)
#define NOT_A_NUMBER __longlong_as_double(0x7ff8ull << 48)
constexpr double EPSILON = 0x1p-52, LEAST_NORMAL = 0x1p-1022, LEAST_NUMBER = 0x1p-1074,
                 LARGEST = 0x1.fffffffffffffp1023;
constexpr double LN_2 = 0.6931471805599453;

inline double two_to(int power) { return __hiloint2double((1023 + power) << 20, 0); }

// One copy of a function for all its callers.
template <auto FUNCTION_, class... Doubles>
__noinline__ double called(Doubles... arguments) {
  return FUNCTION_(arguments...);
}

namespace formula {

inline double both(double a, double b) { return (a != 0) & (b != 0); }
inline double any(double a, double b) { return (a != 0) | (b != 0); }
inline double either(double condition, double a, double b) { return condition != 0 ? a : b; }
inline double pick(double d, double a, double b) { return d < 0 ? a : d >= 0 ? b : d; }
inline double least(double a, double b) { return ::fmin(a, b); }
inline double greatest(double a, double b) { return ::fmax(a, b); }
inline double times(double a, double b) { return (a == 0) | (b == 0) ? 0 : a * b; }
inline double finite(double a) { return ::fabs(a) < INF ? a : 0; }
inline double fused(double a, double b, double c) { return ::fma(a, b, c); }

#define SERIES_CASE(NUMBER, NAME) if (number == NUMBER) return chebyshev(NAME, y);
__forceinline__ double series(double y, double number) {
  NUMBERED_SERIES(SERIES_CASE)
  return NOT_A_NUMBER;
}

inline double farthest(double low, double high) { return ::fabs(max(-low, high)); }

inline double nearest(double low, double high) {
  const double size = max(low, -high);
  return size <= 0 ? 0 : size;
}

inline double sum_error(double a, double b) {
  const double taken = (a + b) - a;
  return (a - ((a + b) - taken)) + (b - taken);
}

inline double rough_log(double a) {
  const double bits = __hiloint2double(0x43300000, __double2hiint(a) & 0x7fffffff) - (0x1p52 + 1023 * 0x1p20);
  return bits * (LN_2 * 0x1p-20);
}

inline double log_below(double a) { return ::fabs(a) >= LEAST_NORMAL ? rough_log(a) : a == a ? -INF : a; }
inline double log_above(double a) { return a == 0 ? -INF : ::fabs(a) < INF ? rough_log(a) + 0.06 : ::fabs(a); }
inline double exp_above(double a) {
  const double counted = ::fmin(::fmax(a, -708.), 710.) * (0x1p20 / LN_2) + (1023 * 0x1p20 + 1);
  return a > -INF ? __hiloint2double(::min(__double2loint(counted + 0x1p52), 0x7ff00000), 0) : a == a ? 0 : a;
}

inline double add_down(double a, double b) { return __dadd_rd(a, b); }
inline double add_up(double a, double b) { return __dadd_ru(a, b); }
inline double times_down(double a, double b) { return ((a == 0) & (b == b)) | ((b == 0) & (a == a)) ? 0 : __dmul_rd(a, b); }
inline double times_up(double a, double b) { return -times_down(-a, b); }
inline double down(double a) { return a * (1 - ::copysign(4 * EPSILON, a)); }
inline double up(double a) { return a * (1 + ::copysign(4 * EPSILON, a)); }
inline double exponent(double a) { return a != 0 && ::fabs(a) < INF ? (__double2hiint(a) >> 20 & 0x7ff) - 1023 : 0; }

inline double scale(double a, double k) {
  const int power = ::min(::max(__double2int_rn(k), -2400), 2400), third = power / 3;
  return a * two_to(power - 2 * third) * two_to(third) * two_to(third);
}

}  // namespace formula

// The reductions over data.
struct Total {
  double sum = 0, lost = 0;
  void add(double term) { lost += formula::sum_error(sum, term), sum += term; }
  operator double() const { return sum + formula::finite(lost); }
};

struct Most {
  double most = -INF;
  void add(double term) { most = formula::max(most, term); }
  operator double() const { return most; }
};
