// Accepting or refusing a sampled panel, as in cpu/march/judge.rs.
#pragma once
#include "march.cuh"

constexpr double TAME_REMAINDER = 1024;

__forceinline__ void March::judge(const Judged& judged, bool is_rescued) {
  bool is_zero = true, is_accurate = true;
  EACH_PART {
    const double mass = judged.sums[k].mass;
    if (!(mass < INF)) return mass != mass ? meet_nan() : fail(DIVERGENT);
    is_zero &= mass == 0;
  }
  if (is_stuck && has_vanished && is_zero && leg == Leg::Outward && is_open()) return end_leg();
  Verdict verdicts[PARTS];
  int margin = 49, room = 49;
  EACH_PART {
    const Sums& sums = judged.sums[k];
    const Noise& noise = judged.noise[k];
    const double share = sums.peak > 0 ? rough_ratio(sums.mass, sums.peak) : 1;
    const double random = is_plain_core() ? larger(noise.at_edge, noise.random) : noise.random;
    const double of_bulk = 0.25 * (random + EPSILON * sums.peak) * rough_root(share * (1.5 / NODES));
    const double of_edge = 0.5 * noise.at_edge * pair_weights[leg != Leg::Core].mean;
    const double deviation = larger(of_edge, of_bulk), bias = noise.bias * share;
    const double floor = 8 * deviation + 4 * EPSILON * sums.mass + (is_rescued ? bias : 0);
    const double most = allowed(part, sums.value);
    verdicts[k] = {0, deviation, bias};

    if (is_removing()) {
      if (sums.last <= fmax(fmin(most, 1e-14 * sums.mass), floor) && floor <= 1e-6 * sums.mass) continue;
      const double relative_error = sums.last / sums.mass;
      if (!(relative_error < memory.removal / 16)) return go_inward(core);
      memory.removal = relative_error, core *= 0.25, stride = 2;
      return sample_core();
    }
    if (leg != Leg::Core && is_open()) {
      const double all_noise = bias + 4 * deviation;
      const bool is_lost = bias + deviation > 1e-6 * sums.mass && (all_noise > most || (is_rescued && !is_shared()));
      if (is_lost) {
        const Tail tail = extrapolate(tables, memory.profiles[k], leg == Leg::Inward, 0);
        const bool is_better = tail.error <= all_noise || (isinf(tail.value) && of_bulk > 0.01 * sums.mass);
        if (is_better && (tail.error <= most || panel.octaves <= 2))
          return is_shared() ? fail(UNCONVERGED) : survey_rest();
      }
      if (panel.octaves > 2 && (is_lost || (16 * of_edge > most && of_edge > 16 * of_bulk))) {
        return shorten(0.5, Next::SampleAgain);
      }
    }
    const double estimate = sums.last <= sums.earlier / 16  ? larger(sums.last / 16, sums.earlier / 16384)
                            : sums.last <= sums.earlier / 4 ? sums.last / 2
                                                            : 3 * (sums.last + sums.earlier);
    verdicts[k].error = sums.last <= floor && sums.earlier <= 256 * floor ? 0 : estimate;
    const int own_margin = max((__double2hiint(rough_max(most, floor)) - __double2hiint(estimate)) >> 20, -30);
    is_accurate &= verdicts[k].error <= most;
    margin = min(margin, own_margin), room = min(room, max(own_margin, sums.earlier <= floor ? 40 : 0));
  }
  if (!(is_accurate || is_stuck)) {
    if (leg != Leg::Core) return shorten(larger(0.85 + 0.02 * margin, 0.4), Next::SampleAgain);
    core *= margin < -20 ? 0.25 : 0.5, stride = HAS_WAVES ? 1 : 4;
    return sample_core();
  }
  const bool is_wide = panel.octaves > 1;
  const double gain = is_wide || !HAS_WAVES ? 0.05 : 0.022, least = is_wide && leg == Leg::Inward ? 2.6 : 0.92;
  accept(judged, verdicts, least + gain * room);
}

__forceinline__ void March::accept(const Judged& judged, const Verdict (&verdicts)[PARTS], double growth) {
  const bool is_inward = leg == Leg::Inward;
  bool is_fading = true, is_unsure = false, is_infinite = false;
  unsigned panels = 0;
  EACH_PART {
    const Sums& sums = judged.sums[k];
    const auto [error, deviation, bias] = verdicts[k];
    part.totals.add(sums.value, sums.mass, deviation, bias);
    part.totals.count_panel(error + part.hidden), panels = part.totals.panels;
    const double most = allowed(part, 0), edge = is_inward ? sums.profile[0] : sums.profile[2];
    if (is_open()) {
      const double noise = rough_ratio(bias + deviation, sums.mass) + 4 * rough_ratio(sums.last, fabs(edge));
      memory.profiles[k] = {is_inward ? sums.profile[2] : sums.profile[0], sums.profile[1], edge, noise, panel.octaves};
    }
    is_fading &= fabs(edge) <= most * (1 + panel.octaves);
    is_unsure |= part.hidden > most, is_infinite |= part.totals.mass == INF;
  }
  if ((is_stuck && is_unsure) || is_infinite) return fail(is_stuck ? UNCONVERGED : DIVERGENT);
  is_stuck = has_vanished = false, starts_large = !is_fading && !is_shared();
  if (leg == Leg::Core) return go_outward(stride);
  t = is_inward ? panel.near : panel.far;
  if (is_past_brink()) return void(needs = Need::CloseTails);
  // Panels that stay short though they are far from the anchor are held back by a wave.
  if (MAY_SLICE && may_defer && passes == 1 && panels >= 8 && stride < 0.125 && !is_fading) {
    const double width = panel.far - panel.near, range = upper - lower;
    const bool is_within_means = range < width * (unsigned(tolerance.evaluations) / (NODES + 8));
    if (range > width * SLICED_PANELS && is_within_means && (PARTS == 1 || is_shared()))
      return void(needs = Need::Defer);
  }
  const bool keeps_width = panel.octaves == 0 && growth < 1.6 && !is_inward;
  stride = smaller(stride * (keeps_width ? rough_ratio(panel.near, panel.far) : 1) * growth, MOST_OCTAVES);
  propose_later(is_fading ? Next::Leap : Next::Sample);
}

__forceinline__ void March::survey_rest() {
  const bool is_inward = leg == Leg::Inward;
  ask_about(Need::Guard, Leg::Rest, {is_inward ? 0 : t, is_inward ? t : two_to(HORIZON_OCTAVES), 0});
}

__forceinline__ void March::take_survey(const Answers& answers) {
  bool goes_on = panel.near > 0 && panel.near < two_to(BRINK_OCTAVES);
  EACH_PART {
    const double height = answers.at[4 * k], share = height * (panel.near == 0 ? panel.far : panel.near);
    const bool is_calm = height <= two_to(-BRINK_OCTAVES);
    part.totals.bias += is_calm ? larger(TAME_REMAINDER * part.hidden, share) : share;
    part.hidden = share, goes_on &= !is_calm && part.totals.bias < part.totals.mass;
  }
  if (goes_on) return void(panel.near *= 2);
  leg = panel.near == 0 ? Leg::Inward : Leg::Outward, needs = Need::Extrapolate;
}

__forceinline__ void March::close_tails() {
  const double brink = needs == Need::CloseTails ? abs(octaves_in(t)) * LN_2 : 0;
  EACH_PART {
    const Tail tail = extrapolate(tables, memory.profiles[k], leg == Leg::Inward, brink);
    if (isinf(tail.value)) return fail(DIVERGENT);
    part.totals.add(tail.value, fabs(tail.value), 0, tail.error);
  }
  end_leg();
}
