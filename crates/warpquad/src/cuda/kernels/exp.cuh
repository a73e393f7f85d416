// e^x = 2^(k/256) e^r, from a table and a quartic: 8 f64 instructions, and within about 1 ulp.
#pragma once
#include "coefficients.cuh"
#include "pack.cuh"

// Adding this rounds to a whole number, which then stands in the low word.
constexpr double ROUNDER = 0x1.8p52;

#if SHARED_EXP_TABLE
// A copy of the table for each lane of a half-warp, so that look-ups never share a bank.
constexpr int EXP_COPIES = 16;
__shared__ u64 shared_exp_powers[256 * EXP_COPIES];

// Every thread of a block calls this before any exp.
inline void prepare_exp() {
  for (int at = threadIdx.x; at < 256 * EXP_COPIES; at += THREADS) shared_exp_powers[at] = EXP_POWERS[at / EXP_COPIES];
  __syncthreads();
}

// An offset in bytes takes two instructions fewer than an index.
inline u64 exp_entry(unsigned k) {
  const unsigned offset = k % 256 * (8 * EXP_COPIES) | threadIdx.x % EXP_COPIES * 8;
  return *reinterpret_cast<const u64*>(reinterpret_cast<const char*>(shared_exp_powers) + offset);
}
#else
inline void prepare_exp() {}

inline u64 exp_entry(unsigned k) { return __ldg(EXP_POWERS + k % 256); }
#endif

// e^(x + tail) 2^doublings, where that is a normal number.
template <bool HAS_TAIL = false> __forceinline__ double scaled_exp(double x, int doublings, double tail = 0) {
  const int whole = __double2loint(fma(x, EXP_STEPS_PER_UNIT, ROUNDER));
  // A conversion runs on another unit than subtracting the rounder would.
  const double steps = whole;
  const double head = fma(steps, -EXP_STEP_TAIL, fma(steps, -EXP_STEP, x)), r = HAS_TAIL ? head + tail : head;
  const unsigned k = whole + 256 * doublings;
  const u64 entry = exp_entry(k);
  const double power = __hiloint2double(unsigned(entry >> 32) + (k << 12), unsigned(entry));
  // Horner's scheme reads fewer registers than Estrin's, and reading them is what limits a fixed rule.
  return fma(power, r * fma(r, fma(r, fma(r, EXP_C4, EXP_C3), EXP_C2), 1), power);
}

// Whether |x| < 708. The high word, read as a float, orders the same way and spares the f64 unit.
__forceinline__ bool has_normal_exp(double x) {
  return fabsf(__int_as_float(__double2hiint(x))) < __int_as_float(0x40862000);
}

static __noinline__ double extreme_exp(double x) {
  if (!(x < 710)) return x * 0x1p1023;
  return x < 0 ? scaled_exp(x, 512) * 0x1p-512 : scaled_exp(x, -512) * 0x1p512;
}

// The same bits for any x with no branch, so that separate calls interleave. A last step scales by 2^512 or 2^-512.
__forceinline__ double exp_of_one(double x) {
  constexpr unsigned THOUSAND = 0x408f4000, SIGN = 0x80000000;
  const unsigned word = __double2hiint(x), sign = word & SIGN;
  const bool is_vast = (word ^ sign) - THOUSAND <= 0x7ff00000 - THOUSAND;
  const double near = __hiloint2double(is_vast ? sign | THOUSAND : word, __double2loint(x));
  return scaled_exp(near, int(sign >> 21) - 512) * __hiloint2double(0x5ff00000 - (sign >> 1), 0);
}

// One branch serves all the lanes, so that their arithmetic interleaves.
__forceinline__ Pack exp_of_lanes(const Pack& x) {
  Pack result;
  bool all_normal = true;
  EACH_LANE {
    result[i] = scaled_exp(x[i], 0);
    all_normal &= has_normal_exp(x[i]);
  }
  if (__builtin_expect(!all_normal, 0)) {
    EACH_LANE if (!has_normal_exp(x[i])) result[i] = x[i] < -746 ? 0 : extreme_exp(x[i]);
  }
  return result;
}
