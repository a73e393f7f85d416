// From cut to cut, as in cpu/march/segment.rs.
#pragma once
#include "march.cuh"

constexpr double LEFT_SHARE = 0.4873046875;

__forceinline__ double March::half_length() const {
  return (0.5 * right.high - 0.5 * left.high) + 0.5 * (right.low - left.low);
}

__forceinline__ void March::take_segment(const Answers& answers) {
  const auto& at = answers.at;
  if (HAS_WATCHES) left_blur = is_first ? 0 : fmax(right_blur, left_blur - 2 * half_length());
  left = {at[0], at[1], at[2]}, right = {at[3], at[4], at[5]}, is_last = at[6] != 0, memory.sign = at[7];
  if (fabs(at[7]) != 1) return fail(at[7] == 0 ? OK : INVALID);
  if (MAY_SLICE && !is_slice) lower = at[8], upper = at[9];
  if (MAY_SLICE && is_slice && (upper < right.high || (upper == right.high && right.low >= 0))) {
    if (upper < right.high || right.low > 0) right = {upper, 0, 0};
    is_last = true;
  }
  if (HAS_WATCHES && hint > 0 && hint < half_length()) right = left.plus(hint, 0), is_last = false;
  hint = right_blur = 0, needs = Need::Open;
#if HAS_WATCHES
  EACH_PART memory.saved[k] = part.totals;
#else
  EACH_PART memory.saved[k].mass = part.totals.mass;
#endif
}

__forceinline__ void March::open_segment() {
  reach = 2 * half_length();
  if (reach <= 0) return skip_segment();
  is_split = false, may_split = isfinite(left.high) && isfinite(right.high);
  set_anchor(isinf(left.high) || (is_first && !is_last && isfinite(right.high)));
  if (may_split && reach == INF) split();
}

__forceinline__ void March::skip_segment() {
  EACH_PART part.totals.bias += half_length() > 0 || is_first ? LEAST_NUMBER : 0;
  needs = Need::CloseSegment;
}

__forceinline__ void March::set_anchor(bool is_leftward) {
  memory.slot[DIRECTION] = is_leftward ? -1 : 1;
  ask_at(Need::Anchor, {is_leftward ? right.high : left.high, is_leftward ? right.low : left.low,
                        is_leftward ? right.doubt : left.doubt});
}

__forceinline__ double March::share() const {
  return half_length() * (2 * (memory.slot[DIRECTION] > 0 ? LEFT_SHARE : 1 - LEFT_SHARE));
}

__forceinline__ void March::split() { is_split = true, may_split = false, reach = share(); }

__forceinline__ void March::take_anchor(const Answers& answers) {
  is_singular = answers.at[0] != 0;
  if (is_singular && half_length() <= 8 * (left.doubt + right.doubt)) return skip_segment();
  memory.removal = is_singular && answers.at[1] != 0 ? INF : 0;
  answers.at[2] > 0 && !is_singular ? ask_about(Need::Bound, Leg::Sliver, {0, answers.at[2], 0}) : try_whole();
}

__forceinline__ void March::close_anchor() {
  needs = Need::CloseSegment;
  if (!is_split) return;
  is_split = false;
  set_anchor(memory.slot[DIRECTION] > 0);
  reach = share();
}

__forceinline__ void March::close_segment() {
  const double doubt = left.doubt + right.doubt + (HAS_WATCHES ? left_blur + right_blur : 0);
  if (doubt > 0 && half_length() > 0) {
    EACH_PART part.totals.bias += doubt / half_length() * (part.totals.mass - memory.saved[k].mass);
  }
  is_first = false;
  if (!is_last) return ask_at(Need::Segment, right);
  needs = MAY_SLICE && is_slice ? Need::Join : Need::EndPass;
}

__forceinline__ void March::meet_nan() {
  const bool is_sliver = half_length() <= 2 * EPSILON * fmin(fabs(left.high), fabs(right.high));
  if (!is_sliver || is_first == is_last) return fail(INVALID);
  needs = Need::CloseSegment;
}

__forceinline__ void March::look_for_cut() {
  if (panel.near == 0) panel.near = panel.far / 1024;
  has_side = false, needs = Need::Watch;
}

#if HAS_WATCHES
__forceinline__ void March::take_watch(const Answers& answers) {
  if (has_side) {
    const double direction = memory.slot[DIRECTION];
    const Place anchor = {memory.slot[PLACE], memory.slot[PLACE + 1], 0};
    right = anchor.plus(direction * panel.far, EPSILON * panel.far + fmin(answers.at[1], 1e-9 * panel.far));
    is_last = false, hint = 3.1 * half_length(), right_blur = answers.at[1];
    EACH_PART raise_guess(part, 1e-3 * part.totals.mass), part.totals = memory.saved[k];
    needs = Need::Open;
  } else if (answers.at[0] == 0) {
    shorten_wild();
  } else {
    watched = answers.at[0], needs = Need::Side;
  }
}

inline double middle_number(const Panel& panel) {
  return __longlong_as_double((u64(__double_as_longlong(panel.near)) + u64(__double_as_longlong(panel.far))) / 2);
}

// Whether the bisection goes on.
__forceinline__ bool March::take_side(double t, double own_side) {
  if (!has_side) side = own_side, has_side = true;
  if (own_side == side) panel.near = t;
  else panel.far = t;
  if (middle_number(panel) != panel.near) return true;
  panel.near = panel.far, needs = Need::Watch;
  return false;
}
#endif
