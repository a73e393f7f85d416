// Sums and prefix sums in a single pass, in the order that math/scan.rs defines.
// CHAINED lines take several tiles, or go on from an earlier launch.
#include "lookback.cuh"
#include "tile.cuh"

enum { SUM, INCLUSIVE, EXCLUSIVE };
using Sum = Wide<Term>;
constexpr bool FLOATING = Term(0.5) != 0, SHORT = SPAN <= STRIP;
constexpr int WARPS = THREADS / WARP, LINE_THREADS = SHORT ? 1 : SPAN / STRIP;
constexpr int LINE_WARPS = (LINE_THREADS + WARP - 1) / WARP, THREADS_IN_WARP = LINE_THREADS / LINE_WARPS;

// What outlasts a launch.
struct State {
  union {
    Sum carry;
    u64 carry_words[2];
  };
  u64 overflowed;
};

struct Bounds {
  Sum base;
  Term end;
  // Whether the line has no negative term in this tile, so that no prefix may pass `end`.
  bool capped;

  Term cap(Term value) const { return capped && value > end ? end : value; }
};

// What the warps of a block tell each other.
struct Exchange {
  Notes notes;
  Bounds warps[WARPS];
  Term line_sums[WARPS];
  unsigned ticket;
};
static_assert(sizeof(Exchange) <= EXCHANGE_BYTES);

struct Job {
  Shape shape;
  Term* out;
  State* state;
  // It has a `Board` for each line.
  Turn turn;
  // One for each block, on cards whose shared memory the tile fills.
  Exchange* exchanges;
  unsigned tiles_in_line, tiles_ahead;
  // Whether the line began in an earlier launch, and whether it ends in this one.
  unsigned resumes, ends;
};

// A binary tree over WIDTH neighbouring threads, each of which keeps the left totals along its own path.
template <int WIDTH> struct Tree {
  Sum left;
  Tree<WIDTH / 2> below;

  static bool is_right() { return thread_in_warp() & (WIDTH / 2); }

  __forceinline__ Sum climb(Sum leaf) {
    const Sum own = below.climb(leaf), other = own.of_thread(thread_in_warp() ^ (WIDTH / 2));
    left = own;
    if (is_right()) left = other;
    return own + other;
  }

  __forceinline__ Bounds descend(Bounds bounds) const {
    const Sum middle = bounds.base + left;
    if (is_right()) bounds.base = middle;
    else bounds.end = bounds.cap(middle.rounded());
    return below.descend(bounds);
  }
};

template <> struct Tree<1> {
  Sum climb(Sum leaf) { return leaf; }
  Bounds descend(Bounds bounds) const { return bounds; }
};

// Climbing again is cheaper than keeping the tree in registers while a tile waits for its base.
template <int WIDTH> __forceinline__ Bounds bounds_of_leaf(Sum leaf, Bounds root) {
  Tree<WIDTH> tree;
  tree.climb(leaf);
  return tree.descend(root);
}

template <class Strip> __forceinline__ Sum strip_total(const Strip& strip, bool& any_negative) {
  Sum sums[4] = {};
#pragma unroll
  for (int k = 0; k < QUADS; k++) {
    const Quad quad = strip.quad(k);
#pragma unroll
    for (int at = 0; at < QUAD; at++) {
      sums[(k * QUAD + at) % 4].add(quad.term[at]);
      any_negative |= FLOATING && quad.term[at] < Term(0);
    }
  }
  return (sums[0] + sums[2]) + (sums[1] + sums[3]);
}

// Replaces this thread's terms by their prefixes.
__forceinline__ void scan_strip(const Job& job, const Tile& tile, Bounds bounds) {
  const unsigned thread = fresh_thread();
  Sum sum = bounds.base;
  bool fits = true;
#pragma unroll
  for (int k = 0; k < QUADS; k++) {
    Quad quad = quad_at(thread * QUADS, k);
#pragma unroll
    for (int at = 0; at < QUAD; at++) {
      const int place = k * QUAD + at;
      if (SHORT && place % SPAN == 0) sum = {};
      const Sum before = sum;
      sum.add(quad.term[at]);
      const Sum& prefix = MODE == EXCLUSIVE ? before : sum;
      const bool is_end = !SHORT && MODE == INCLUSIVE && place == STRIP - 1;
      quad.term[at] = canonical(is_end ? bounds.end : bounds.cap(prefix.rounded()));
      const bool is_result = MODE == SUM ? place % SPAN == SPAN - 1 : tile.is_filled(thread * STRIP + place);
      fits &= prefix.fits() || !is_result;
    }
    quad_at(thread * QUADS, k) = quad;
  }
  if (!fits) job.state->overflowed = true;
}

inline Board<Sum> board_of(const Job& job, const Tile& tile) {
  return {job.turn.entries() + tile.first_line * job.tiles_in_line * 2 * Sum::WORDS};
}

inline Sum carried_in(const Job& job) { return job.resumes ? job.state->carry : Sum{}; }

inline void carry_on(const Job& job, const Tile& tile, Sum through) {
  const Board<Sum> board = board_of(job, tile);
  board.post(tile.number, board.THROUGH, through);
  if (tile.number + 1 == job.tiles_in_line && tile.first_line == 0 && thread_in_warp() == 0) job.state->carry = through;
}

// The sum of the line before this tile. One warp calls this.
__forceinline__ Sum chain(const Job& job, const Tile& tile, Sum total, Notes& notes) {
  const Board<Sum> board = board_of(job, tile);
  if (tile.number > 0) board.post(tile.number, board.TOTAL, total);
  const Sum base = tile.number > 0 ? board.sum_before(tile.number, &notes) : carried_in(job);
  __syncwarp();
  carry_on(job, tile, followed_by(base, total));
  return base;
}

__forceinline__ void put_sum(const Job& job, const Tile& tile, int line, Sum sum) {
  if (line >= tile.lines || tile.number + 1 < job.tiles_in_line || !job.ends) return;
  job.out[tile.first_line + line] = canonical(sum.rounded());
  if (!sum.fits()) job.state->overflowed = true;
}

// A sum needs no tile's base, so only the last of each STAGE tiles waits. It adds their totals in order.
// The last stage is all that memory does not hide, but shorter ones would fall behind a long job.
__forceinline__ void relay(const Job& job, const Tile& tile) {
  constexpr unsigned STAGE = IS_SHORT_JOB ? THREADS / 4 : THREADS / 2;
  const unsigned last = tile.number % STAGE, first = tile.number - last;
  if (last + 1 < STAGE && tile.number + 1 < job.tiles_in_line) return;
  const Board<Sum> board = board_of(job, tile);
  Sum* totals = reinterpret_cast<Sum*>(tile_quads);
  if (threadIdx.x == STAGE) totals[STAGE] = first > 0 ? board.wait_for(first - 1, board.THROUGH) : carried_in(job);
  else totals[threadIdx.x] = threadIdx.x <= last ? board.wait_for(first + threadIdx.x, board.TOTAL) : Sum{};
  __syncthreads();
  if (threadIdx.x > 0) return;
  Sum sum = totals[STAGE];
  // Zeros follow the last total, and a loop of fixed length reads further ahead.
  if (IS_SHORT_JOB || last < STAGE / 4) {
#pragma unroll 16
    for (unsigned at = 0; at <= last; at++) sum = followed_by(sum, totals[at]);
  } else {
#pragma unroll 64
    for (unsigned at = 0; at < STAGE; at++) sum = followed_by(sum, totals[at]);
  }
  carry_on(job, tile, sum);
  put_sum(job, tile, 0, sum);
}

// The first warp takes the warps' totals up the top of the tree, and their bounds back down.
__forceinline__ void join_warps(const Job& job, const Tile& tile, Exchange& exchange) {
  const int warp = thread_in_warp() % WARPS;
  const Bounds own = exchange.warps[warp];
  const bool capped = !any_among<LINE_WARPS>(!own.capped);
  const Sum total = Tree<LINE_WARPS>().climb(own.base);
  if (MODE == SUM) {
    if (CHAINED) board_of(job, tile).post(tile.number, Board<Sum>::TOTAL, total);
    else if (thread_in_warp() < WARPS && warp % LINE_WARPS == 0) put_sum(job, tile, warp / LINE_WARPS, total);
    return;
  }
  const Sum base = CHAINED ? chain(job, tile, total, exchange.notes) : Sum{};
  const Term line_sum = followed_by(base, total).rounded();
  const Bounds bounds = bounds_of_leaf<LINE_WARPS>(exchange.warps[warp].base, {base, line_sum, capped});
  __syncwarp();
  if (thread_in_warp() >= WARPS) return;
  exchange.line_sums[warp] = line_sum;
  exchange.warps[warp] = bounds;
}

template <class Strip> __forceinline__ void add_long_lines(const Job& job, const Tile& tile, const Strip& terms, Exchange& exchange) {
  bool any_negative = false;
  const Sum strip = strip_total(terms, any_negative);
  const Sum total = Tree<THREADS_IN_WARP>().climb(strip);
  Bounds bounds = {{}, total.rounded(), FLOATING && !any_among<THREADS_IN_WARP>(any_negative)};
  Term line_sum = bounds.end;
  if (LINE_WARPS > 1) {
    const int warp = warp_in_block();
    if (thread_in_warp() == 0) exchange.warps[warp] = {total, 0, bounds.capped};
    __syncthreads();
    if (warp == 0) join_warps(job, tile, exchange);
    if (MODE == SUM && CHAINED) relay(job, tile);
    if (MODE == SUM) return;
    __syncthreads();
    bounds = exchange.warps[warp];
    line_sum = exchange.line_sums[warp];
  } else if (MODE == SUM) {
    if (threadIdx.x % LINE_THREADS == 0) put_sum(job, tile, threadIdx.x / LINE_THREADS, total);
    return;
  }
  scan_strip(job, tile, bounds_of_leaf<THREADS_IN_WARP>(strip, bounds));
  const int last = threadIdx.x / LINE_THREADS * SPAN + tile.width - 1;
  if (MODE == INCLUSIVE && last / STRIP == threadIdx.x) slot_at(last) = canonical(line_sum);
}

extern "C" __global__ void __launch_bounds__(THREADS, RESIDENT_BLOCKS)
scan(const __grid_constant__ Columns columns, const __grid_constant__ Job job) {
#if SHARED_EXCHANGE
  __shared__ Exchange exchange;
#else
  Exchange& exchange = job.exchanges[blockIdx.x];
#endif
  if (CHAINED) {
    if (threadIdx.x == 0) exchange.ticket = job.turn.take_ticket();
    if (IS_SHORT_JOB && job.shape.lines == 1) job.turn.fetch_meanwhile(columns, TILE, 2 * Sum::WORDS);
    job.turn.wipe_stale();
    __syncthreads();
  }
  // Lines take turns, so that tiles which share cache lines run together.
  const unsigned ticket = CHAINED ? uniform(exchange.ticket) : 0, lines = job.shape.lines;
  const unsigned number = lines == 1 ? ticket : ticket / lines;
  const Tile tile(job.shape, CHAINED ? ticket - number * lines : u64(blockIdx.x) * LINES, number);
  prefetch_tile(columns, tile.locate(u64(0), 0), tile.lines * tile.width, job.tiles_ahead);
#if READS_STRIPS
  add_long_lines(job, tile, NarrowStrip(tile, columns), exchange);
#else
  tile.load(columns);
  __syncthreads();
  if (SHORT) scan_strip(job, tile, {});
  else add_long_lines(job, tile, SharedStrip{fresh_thread()}, exchange);
#endif
  if (MODE == SUM && !SHORT) return;

  __syncthreads();
  if (MODE != SUM) return tile.store(job.out);
  for (int line = threadIdx.x; line < tile.lines; line += THREADS)
    job.out[tile.first_line + line] = slot_at(line * SPAN + SPAN - 1);
}
