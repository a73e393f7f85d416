// From a row's start to its results, as in cpu/march/passes.rs.
#pragma once
#include "march.cuh"

__forceinline__ void March::start(Integral* out) {
  memory.result = out, unsettled = (1u << PARTS) - 1, is_slice = false, may_defer = MAY_SLICE;
  start_on(ALL_PARTS);
}

__forceinline__ void March::start_on(int part) {
  lone = part, work = 0, memory.most_work = tolerance.evaluations, level = -INF;
  start_with_shift(0);
}

__forceinline__ void March::start_with_shift(double shift) {
  memory.slot[SHIFT] = shift, passes = 0;
  EACH_PART part.aim = 0;
  start_pass();
}

__forceinline__ void March::start_pass() {
  passes++, is_first = true, hint = right_blur = 0;
  EACH_PART part.totals = {};
  ask_at(Need::Segment, {MAY_SLICE && is_slice ? lower : -INF, 0, 0});
}

__forceinline__ void March::go_on_alone() {
  if (PARTS > 1 && unsettled != 0) return start_on(__ffs(unsettled) - 1);
  needs = Need::Row;
  for (int k = 0; k < PARTS && IS_COMPLEX && !(MAY_SLICE && is_slice); k++) {
    const Integral own = memory.result[k], other = memory.result[k ^ 1];
    if (own.status != UNCONVERGED || other.status != OK || !(own.error + other.error <= wanted(fabs(other.value))))
      continue;
    memory.result[k].status = OK, atomicAdd(&counts.failures, -1ull);
  }
}

__forceinline__ void March::end_pass() {
  if (IS_LOG && level > -INF && level < memory.slot[SHIFT] - SHIFT_SLACK) {
    bool is_lost = true;
    EACH_PART is_lost &= part.totals.mass < 1e-200;
    if (is_lost) return start_with_shift(level);
  }
  EACH_PART {
    const Totals& totals = part.totals;
    const double size = fabs(totals.value), noise = totals.noise(), error = totals.truncation + noise;
    const double promise = wanted(fmax(size - error, 0.));
    const bool is_attainable = noise <= fmax(wanted(size + totals.truncation), 1e-12 * totals.mass);
    const double negligible = noise * (noise < promise ? 1. / 64 : 1. / 8);
    if (error <= promise) {
      settle(k, OK, totals.value, smaller(promise, 2 * error));
    } else if (is_shared()) {
      continue;
    } else if (passes < 4 && work < tolerance.evaluations && is_attainable && totals.truncation > negligible) {
      part.aim = fmax(wanted(size) - noise, negligible) * rough_inverse(2 * passes * (MAY_SLICE && is_slice ? WARP : 1));
      return start_pass();
    } else if (MAY_SLICE && is_slice && !(error <= 1e-12 * totals.mass)) {
      return fail(UNCONVERGED);
    } else {
      settle(k, error <= 1e-12 * totals.mass ? ROUNDING : UNCONVERGED, totals.value, error == error ? error : INF);
    }
  }
  go_on_alone();
}

__forceinline__ void March::finish() {
  const Status status = Status(ending);
  if (MAY_SLICE && is_slice) return void(needs = Need::Whole);
  if (is_shared() && fabs(memory.sign) == 1) return go_on_alone();
  const double value = status == OK ? 0 : NOT_A_NUMBER;
  EACH_PART settle(k, status, status == UNCONVERGED ? part.totals.value : value, status == UNCONVERGED ? INF : value);
  go_on_alone();
}

static __noinline__ Integral logarithm(Integral plain, double shift, double relative) {
  if (plain.value < 0 || plain.status >= DIVERGENT) {
    return {NOT_A_NUMBER, NOT_A_NUMBER, plain.evaluations, plain.value < 0 ? INVALID : plain.status};
  }
  const double value = log(plain.value) + shift;
  const double error =
      plain.error == 0 ? 0 : -log1p(-fmin(plain.error / plain.value, 1.)) + EPSILON * (fabs(value) + 1);
  const bool is_close = error <= relative * fmax(fabs(value), 1.) && error < INF;
  return {value, error, plain.evaluations, is_close ? OK : max(plain.status, unsigned(ROUNDING))};
}

__forceinline__ void March::settle(int part, Status status, double value, double error) {
  Integral integral = {value * memory.sign + 0.0, error, work, status};
  if (IS_LOG) integral = logarithm(integral, memory.slot[SHIFT], tolerance.relative);
  if (!(MAY_SLICE && is_slice && thread_in_warp() != 0)) memory.result[part] = integral;
  if (integral.status > ROUNDING) atomicAdd(&counts.failures, 1);
  unsettled &= ~(1u << part);
}
