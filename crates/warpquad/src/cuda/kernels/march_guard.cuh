// Choosing the next panel, as in cpu/march/guard.rs.
#pragma once
#include "march.cuh"

constexpr double LEAST_STRIDE = 64 * EPSILON;

__forceinline__ bool March::is_past_brink() const {
  return is_open() && (leg == Leg::Inward ? t <= two_to(-BRINK_OCTAVES) : t >= two_to(BRINK_OCTAVES));
}

__forceinline__ void March::try_whole() {
  core = widest_core(), stride = 0, is_stuck = is_leap = has_vanished = starts_large = false;
  ask_about(Need::Guard, Leg::Whole, {0, core, 0});
}

__forceinline__ void March::take_guard(const Answers& answers) {
  if (leg == Leg::Rest) return take_survey(answers);
  const double width = panel.far - panel.near;
  bool is_tame = true, is_small = true, is_wild_but_small = false;
  wants_cut = false, has_guard = true;
  EACH_PART {
    const double height = answers.at[4 * k], at_far = answers.at[4 * k + 1];
    part.hidden = at_far == 0 && height > 0 && leg == Leg::Outward ? INF : height * width;
    if (is_shared()) part.hidden = smaller(2 * part.bound, part.hidden);
    if (!may_split) raise_guess(part, 1e-4 * (at_far * width));
    const double most = allowed(part, 0);
    const bool own_is_tame = part.hidden <= 0.25 * most, own_is_small = at_far * width <= most;
    is_tame &= own_is_tame, is_small &= own_is_small, is_wild_but_small |= own_is_small & !own_is_tame;
    wants_cut |= answers.at[4 * k + 2] != 0;
    if (IS_LOG) level = fmax(level, answers.at[4 * k + 3]);
  }
  if (IS_LOG && level > memory.slot[SHIFT] + SHIFT_SLACK) start_with_shift(level);
  else if (!has_bound && (((is_small || is_wild_but_small) && !starts_large) || is_stuck)) needs = Need::Bound;
  else go_on(is_tame);
}

__forceinline__ void March::take_bound(const Answers& answers) {
  bool is_negligible = true, is_tame = true;
  has_bound = true;
  EACH_PART {
    const double most = 0.25 * allowed(part, 0);
    part.bound = answers.at[k];
    if (is_shared()) part.hidden = smaller(2 * part.bound, part.hidden);
    is_negligible &= part.bound <= most, is_tame &= part.hidden <= most;
  }
  if (leg == Leg::Sliver) {
    EACH_PART part.totals.bias += part.bound;
    return try_whole();
  }
  if (leg == Leg::Whole && is_negligible) {
    EACH_PART part.totals.count_panel(part.bound);
    return go_outward(2);
  }
  if (leg == Leg::Core && is_negligible && !is_tame) return go_inward(widest_core());
  if (leg == Leg::Inward || leg == Leg::Outward) {
    if (is_leap ? is_negligible || is_spent : is_negligible && !is_past_brink()) return pass_over();
    if (leg == Leg::Outward && has_vanished && is_past_brink()) return end_leg();
    if (is_leap) return propose_later(Next::Sample);
    if (panel.octaves > MOST_OCTAVES) return stride = panel.octaves / 4.0, propose_later(Next::Pass);
    if (!has_guard) return void(needs = Need::Guard);
  }
  go_on(is_tame || (leg == Leg::FarHalf && is_negligible));
}

__forceinline__ void March::go_on(bool is_tame) {
  if (leg == Leg::Inward || leg == Leg::Outward) {
    if (is_tame || is_stuck) {
      EACH_PART part.hidden = smaller(2 * part.bound, part.hidden);
      return void(needs = Need::Sample);
    }
  } else if (leg == Leg::FarHalf) {
    if (!is_tame) return split(), try_whole();
    may_split = false;
    return shorten_wild();
  } else {
    if (is_tame) return take_tame_core();
    if (leg == Leg::Whole && may_split) return ask_about(Need::Guard, Leg::FarHalf, {0.5 * reach, reach, 0});
    if (leg == Leg::Core && core < two_to(-BRINK_OCTAVES)) return go_inward(widest_core());
  }
  HAS_WATCHES && wants_cut ? look_for_cut() : shorten_wild();
}

__forceinline__ void March::shorten_wild() {
  if (leg == Leg::Inward || leg == Leg::Outward) return shorten(0.5, Next::Sample);
  stride += 1;
  core = larger(core * two_to(-(3 << min(max(int(stride) - 4, 0), 7))), two_to(-BRINK_OCTAVES - 1));
  ask_about(Need::Guard, Leg::Core, {0, core, 0});
}

__forceinline__ void March::take_tame_core() {
  bool hides = false;
  EACH_PART hides |= part.hidden > 0;
  if (is_singular && hides) return go_inward(widest_core());
  if (leg == Leg::Core) core *= 0.5;
  leg = Leg::Core, may_split = false, stride = 8;
  is_singular && memory.removal == 0 ? go_inward(core) : sample_core();
}

__forceinline__ void March::sample_core() { panel = {0, core, 0}, needs = Need::Sample; }

__forceinline__ void March::go_inward(double from) {
  leg = Leg::Inward, t = core = from, stride = 10, may_split = false;
  EACH_PART memory.profiles[k].octaves = 0;
  propose_later(Next::Sample);
}

__forceinline__ void March::go_outward(double first_stride) {
  leg = Leg::Outward, t = core, stride = first_stride, has_vanished = false;
  EACH_PART memory.profiles[k].octaves = 0;
  propose_later(Next::Sample);
}

__forceinline__ void March::end_leg() {
  starts_large = false;
  if (leg == Leg::Inward) return go_outward(3);
  needs = Need::CloseAnchor;
}

__forceinline__ void March::pass_over() {
  has_vanished = true, starts_large = false;
  EACH_PART part.totals.count_panel(part.bound), has_vanished &= part.bound <= LEAST_NUMBER,
      memory.profiles[k].octaves = 0;
  if (is_leap) return end_leg();
  t = leg == Leg::Inward ? panel.near : panel.far;
  stride = smaller(4 * stride, 2000);
  propose_later(stride >= 2 ? Next::Leap : Next::Pass);
}

__forceinline__ void March::shorten(double share, Next what) {
  stride *= share;
  is_stuck = stride < LEAST_STRIDE;
  stride = larger(stride, LEAST_STRIDE);
  propose_later(is_stuck ? Next::Sample : what);
}

__forceinline__ void March::propose() {
  const bool is_inward = leg == Leg::Inward;
  const double end = smaller(reach, LARGEST);
  if (!is_inward && t >= end) return end_leg();
  is_spent = work > memory.most_work;
  is_leap = next == Next::Leap || is_spent;
  if (is_leap) {
    if (is_spent) memory.most_work = work + tolerance.evaluations / 8;
    const double far = reach < INF ? end : two_to(HORIZON_OCTAVES);
    return ask_about(Need::Bound, leg, {is_inward ? 0 : t, is_inward ? t : far, 0});
  }

  // The whole octaves in end / t, from the bits alone.
  const int to_end = (__double_as_longlong(end) - __double_as_longlong(t)) >> 52;
  const int to_brink = max(BRINK_OCTAVES + 1 + (is_inward ? octaves_in(t) : -octaves_in(t)), MOST_OCTAVES / 2);
  const int left = is_open() ? to_brink : to_end;
  const int octaves = min(left <= 1.25 * stride && left <= MOST_OCTAVES ? left : min(left, int(stride)), 1000);
  Panel proposed;
  if (octaves >= 1 && stride >= 1) {
    stride = smaller(stride, octaves + 0.99);
    proposed = {is_inward ? t * two_to(-octaves) : t, is_inward ? t : t * two_to(octaves), octaves};
  } else if (is_inward) {
    proposed = {t / (1 + stride), t, 0};
  } else {
    const double width = stride * t, rest = end - t;
    proposed = {t, rest <= 1.1 * width ? end : t + smaller(width, 0.5 * rest), 0};
    stride = smaller(stride, rough_ratio(proposed.far - t, t));
  }
  if (next == Next::SampleAgain && panel.near <= proposed.near && proposed.far <= panel.far) {
    panel = proposed, needs = Need::Sample;
    return;
  }
  ask_about(next == Next::Pass || octaves > MOST_OCTAVES || has_vanished ? Need::Bound : Need::Guard, leg, proposed);
}
