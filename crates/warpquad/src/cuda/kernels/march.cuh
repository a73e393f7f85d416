// One row's way through its range. It takes the steps of cpu/march, which gives their reasons.
//
// Where the CPU calls a step from several places, a row here names it in `needs`. The kernel then has one copy of each
// step, and the rows of a warp meet there.
#pragma once
#include "tail.cuh"
#include "warp.cuh"

// The slots of formula/analysis/routine.rs, less the three that are a routine's arguments.
enum Slot { PLACE, DIRECTION = PLACE + 3, SHIFT };
struct Answers {
  double at[PARTS > 2 ? 4 * PARTS : 10];
};

// The layouts of math/adaptive.rs.
enum Status : unsigned { OK, ROUNDING, UNCONVERGED, DIVERGENT, INVALID };
struct Tolerance {
  double relative, absolute;
  u64 evaluations;
};
struct Integral {
  double value, error;
  unsigned evaluations, status;
};

// These are all 0 between launches.
struct Counts {
  u64 rows_taken, failures, warps_done;
};

// From `Nothing` on, a thread waits for its warp: to join a row's slices, or to give them up for the whole.
enum class Need {
  Row, Segment, Open, Anchor, Guard, Bound, Watch, Side, Sample,
  CloseTails, Extrapolate, Propose, CloseAnchor, CloseSegment, EndPass, Finish,
  Defer, Nothing, Join, Whole
};
enum class Leg { Sliver, Whole, FarHalf, Core, Inward, Outward, Rest };
enum class Next { Sample, SampleAgain, Pass, Leap };

inline int octaves_in(double ratio) { return (__double2hiint(ratio) >> 20) - 1023; }
inline double larger(double a, double b) { return a > b ? a : b; }
inline double smaller(double a, double b) { return a < b ? a : b; }

constexpr int BRINK_OCTAVES = HORIZON_OCTAVES - 50, ALL_PARTS = -1;
constexpr double SHIFT_SLACK = 200;
constexpr bool MAY_SLICE = HAS_WAVES && !IS_LOG;

struct Place {
  double high, low, doubt;

  Place plus(double offset, double new_doubt) const {
    const double sum = high + offset, rest = formula::sum_error(high, offset) + low;
    return {sum + rest, formula::sum_error(sum, rest), new_doubt};
  }
};

struct Totals {
  double value, lost, mass, truncation, bias, deviation;
  unsigned panels;

  void add(double own, double own_mass, double own_deviation, double own_bias) {
    const double term = own + lost;
    lost = formula::sum_error(value, term);
    value += term;
    mass += own_mass;
    bias += own_bias + EPSILON * fabs(own);
    const double most = larger(deviation, own_deviation);
    const double ratio = rough_ratio(smaller(deviation, own_deviation), most);
    deviation = most > 0 && most < INF ? most * rough_root(fma(ratio, ratio, 1)) : most;
  }

  void count_panel(double error) { truncation += error, panels++; }
  double noise() const { return bias + 4 * deviation + EPSILON * fabs(value); }
};

// The noise of the largest term, and the random noise of the term at the edge toward which the leg goes.
struct Noise {
  double random, bias, at_edge;
};

struct Part {
  Totals totals;
  double aim, hidden, bound;
};

// What a row seldom reads. Out of the registers, it need not be moved about at each branch.
struct Memory {
  double slot[SLOTS];
  Place left, right;
  double removal;
  Integral* result;
  unsigned most_work;
  float sign;
  Profile profiles[PARTS];
#if HAS_WATCHES
  Totals saved[PARTS];
#else
  struct {
    double mass;
  } saved[PARTS];
#endif
};

// What each part's samples of a panel come to.
struct Judged {
  Sums sums[PARTS];
  Noise noise[PARTS];
};

// What a panel would add to a part's errors.
struct Verdict {
  double error, deviation, bias;
};

// Runs a statement with `part` and its number `k` for each of a row's parts at hand.
#define EACH_PART_OF(row)                          \
  _Pragma("unroll") for (int k = 0; k < PARTS; k++) \
    if (auto& part = (row).parts[k]; PARTS == 1 || (row).lone == ALL_PARTS || (row).lone == k)
#define EACH_PART EACH_PART_OF(*this)

struct March {
  const Tables& tables;
  const Tolerance& tolerance;
  Counts& counts;
  Memory& memory;
  Need needs = Need::Row;
  Next next;
  Leg leg;
  Panel panel;

  unsigned work;
  Part parts[PARTS];
  // The one part at hand, or ALL_PARTS.
  int lone;
  unsigned unsettled;
  double level;
  // The limits, or in a slice its borders.
  double lower, upper;

  Place &left = memory.left, &right = memory.right;
  double left_blur, right_blur, hint, reach, core, t, stride, side, watched;
  // These share one register.
  unsigned passes : 3, ending : 3, is_slice : 1, may_defer : 1, is_first : 1, is_last : 1, is_split : 1, may_split : 1,
      is_singular : 1, is_leap : 1, is_spent : 1, is_stuck : 1, has_vanished : 1, starts_large : 1, wants_cut : 1,
      has_side : 1, has_guard : 1, has_bound : 1, unused : 10;

  March(const Tables& tables, const Tolerance& tolerance, Counts& counts, Memory& memory)
      : tables(tables), tolerance(tolerance), counts(counts), memory(memory) {}

  // Whether the row needs this routine, and may still spend the work on it.
  bool spends(Need need, unsigned cost) {
    if (needs != need) return false;
    work += cost;
    if (work <= 2 * unsigned(tolerance.evaluations)) return true;
    fail(UNCONVERGED);
    return false;
  }

  void ask_at(Need need, Place place) {
    needs = need;
    memory.slot[PLACE] = place.high, memory.slot[PLACE + 1] = place.low, memory.slot[PLACE + 2] = place.doubt;
  }

  void ask_about(Need need, Leg new_leg, Panel new_panel) {
    needs = need, leg = new_leg, panel = new_panel, has_guard = has_bound = false;
    EACH_PART part.hidden = part.bound = NOT_A_NUMBER;
  }

  // `OK` stands for an empty range.
  void fail(Status status) { needs = Need::Finish, ending = status; }

  bool is_shared() const { return PARTS > 1 && lone == ALL_PARTS; }
  double wanted(double size) const { return fmax(tolerance.absolute, tolerance.relative * size); }

  double allowed(const Part& part, double own) const {
    const Totals& totals = part.totals;
    const double aim = part.aim;
    const double size = rough_max(fabs(totals.value + own), fabs(totals.value), aim);
    const double goal =
        passes == 1 ? 0.9 * rough_max(tolerance.absolute, smaller(tolerance.relative, 1e-3) * size) : aim;
    const double most = rough_max(goal - totals.truncation, goal / 16, 1e-16 * totals.mass, 1e-3 * LEAST_NORMAL);
    return most * rough_inverse(3 + totals.panels);
  }

  void raise_guess(Part& part, double guess) const {
    if (passes == 1) part.aim = __hiloint2double(min(__double2hiint(rough_max(part.aim, guess)), 0x7fefffff), 0);
  }

  // march_passes.cuh
  void start(Integral* out);
  void start_on(int part);
  void start_with_shift(double);
  void start_pass();
  void go_on_alone();
  void end_pass();
  void finish();
  void settle(int part, Status, double value, double error);

  // march_segment.cuh
  double half_length() const;
  void take_segment(const Answers&);
  void open_segment();
  void skip_segment();
  void set_anchor(bool is_leftward);
  double share() const;
  void split();
  void take_anchor(const Answers&);
  void close_anchor();
  void close_segment();
  void meet_nan();
  void look_for_cut();
  void take_watch(const Answers&);
  bool take_side(double t, double own_side);

  // march_guard.cuh
  double widest_core() const { return reach < INF ? reach : 4; }
  bool is_open() const { return leg == Leg::Inward || reach == INF; }
  bool is_past_brink() const;
  void try_whole();
  void take_guard(const Answers&);
  void take_bound(const Answers&);
  void go_on(bool is_tame);
  void shorten_wild();
  void take_tame_core();
  void sample_core();
  void go_inward(double);
  void go_outward(double);
  void end_leg();
  void pass_over();
  void shorten(double share, Next);
  void propose_later(Next what) { needs = Need::Propose, next = what; }
  void propose();

  // march_judge.cuh
  bool is_plain_core() const { return leg == Leg::Core && !is_singular; }
  int edge_node() const { return leg == Leg::Outward ? NODES - 1 : is_plain_core() ? NODES / 4 : 0; }
  bool is_removing() const { return leg == Leg::Core && is_singular; }
  void judge(const Judged&, bool is_rescued);
  void accept(const Judged&, const Verdict (&)[PARTS], double growth);
  void survey_rest();
  void take_survey(const Answers&);
  void close_tails();
};
