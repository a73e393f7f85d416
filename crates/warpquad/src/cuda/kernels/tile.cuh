// A tile of terms in shared memory: warps move it to and from global memory, and each thread works on one strip.
//
// A line takes SPAN slots, a power of two, so a tile holds several short lines or a part of a long one.
// Spare slots hold zeros.
#pragma once
#include "functions.cuh"
#include "rows.cuh"

#include "formula.cuh"

// Plain loads stream 6% faster, but only two resident blocks have the registers to hold a strip.
#define COPIES_ASYNCHRONOUSLY (__CUDA_ARCH__ >= 800 && RESIDENT_BLOCKS > 2)

using Term = TERM;
constexpr int QUAD = 16 / sizeof(Term), QUADS = 8, STRIP = QUAD * QUADS, TILE = THREADS * STRIP;
constexpr int LINES = TILE / SPAN;

struct alignas(16) Quad {
  Term term[QUAD];
};
extern __shared__ Quad tile_quads[];

// Quads are shuffled within their strip, so that threads reading one strip each, or one line each, share no bank.
constexpr unsigned quad_offset(unsigned quad) { return 16 * (quad ^ ((quad >> 3 ^ quad >> 6 ^ quad >> 9) & 7)); }

// The quad numbered own + step, where the two share no bit. With a constant step this is one instruction.
inline Quad& quad_at(unsigned own, unsigned step = 0) {
  return *reinterpret_cast<Quad*>(reinterpret_cast<char*>(tile_quads) + (quad_offset(own) ^ quad_offset(step)));
}
inline Term& slot_at(unsigned slot) { return quad_at(slot / QUAD).term[slot % QUAD]; }

// threadIdx.x, read anew. Otherwise the compiler keeps each phase's addresses for the next, and spills them.
inline unsigned fresh_thread() {
  unsigned thread;
  asm volatile("mov.u32 %0, %%tid.x;" : "=r"(thread));
  return thread;
}

// Terms in the shape (outer, length, inner), with `lines` = outer * inner.
struct Shape {
  u64 lines, length;
  Divisor inner;
};

// Where a tile lies among the terms.
struct Tile {
  const Shape& shape;
  u64 first_line;
  // Which tile of its line this is.
  unsigned number;
  // How many lines it holds, and how many slots each fills.
  int lines, width;

  Tile(const Shape& shape, u64 first_line, unsigned number) : shape(shape), first_line(first_line), number(number) {
    lines = LINES == 1 ? 1 : min(shape.lines - first_line, u64(LINES));
    width = min(shape.length - u64(number) * TILE, u64(SPAN));
  }

  bool is_filled(unsigned slot) const { return slot % SPAN < width && (LINES == 1 || slot / SPAN < lines); }

  // A slot's element of an array that has the shape of the terms.
  template <class Array> Array locate(Array array, unsigned slot) const {
    const u64 position = u64(number) * TILE;
    if (!STRIDED)
      return array + (first_line * shape.length + position) + (LINES == 1 ? slot : slot / SPAN * width + slot % SPAN);
    const u64 line = first_line + slot / SPAN, slab = shape.inner.quotient(line);
    return array + ((slab * (shape.length - 1) + position + slot % SPAN) * shape.inner.value + line);
  }

  // Neighbouring visits touch neighbouring rows.
  static unsigned visited(unsigned visit) { return STRIDED ? visit % LINES * SPAN + visit / LINES : visit; }

  // Whether each quad is either spare or an aligned run of `array`.
  template <class T> bool moves_in_quads(const T* array) const {
    const bool is_full = width == SPAN && lines == LINES;
    return !STRIDED && (is_full || width % QUAD == 0) && u64(locate(array, 0)) % (QUAD * sizeof(T)) == 0;
  }

  // The quads that one thread moves of a strided line. Neighbouring threads take neighbouring lines.
  template <class T> struct Stripe {
    static constexpr int SHARERS = THREADS / LINES;
    unsigned slot;
    T* first;
    u64 stride;
    int count;

    Stripe(const Tile& tile, T* array) {
      const unsigned thread = fresh_thread(), line = thread % LINES, position = thread / LINES * QUAD;
      slot = line * SPAN + position, first = tile.locate(array, slot), stride = tile.shape.inner.value;
      count = line < tile.lines ? tile.width - int(position) : 0;
    }
    bool has(int k, int at) const { return k * SHARERS * QUAD + at < count; }
    T* place(int k, int at) const { return first + (k * SHARERS * QUAD + at) * stride; }
    Quad& quad(int k) const { return quad_at(slot / QUAD, k * SHARERS); }
  };

  __forceinline__ void load(const Columns& columns) const {
#ifdef STORED
    const STORED* stored = static_cast<const STORED*>(columns.at[0].values) + columns.at[0].first;
    // Bytes are copied as they are only from integers to integers, or from floats to floats.
    if constexpr (sizeof(STORED) == sizeof(Term) && static_cast<STORED>(0.5) == Term(0.5)) {
      if (moves_in_quads(reinterpret_cast<const Term*>(stored)))
        return load_quads(reinterpret_cast<const Term*>(stored));
    } else if (moves_in_quads(stored)) {
      return convert_quads(stored);
    }
    if constexpr (STRIDED && LINES <= THREADS) return load_columns(stored);
#endif
#pragma unroll 1
    for (unsigned visit = threadIdx.x; visit < TILE; visit += THREADS * LANES) {
      Lanes<unsigned> slots;
      EACH_LANE slots[i] = visited(visit + i * THREADS);
#ifdef STORED
      Lanes<Term> terms;
      EACH_LANE terms[i] = is_filled(slots[i]) ? TERM_OF(__ldg(locate(stored, slots[i]))) : 0;
#else
      RowNumbers rows;
      EACH_LANE rows[i] = is_filled(slots[i]) ? locate(u64(0), slots[i]) : 0;
      const Pack terms = Formula(columns, rows).output0();
#endif
      EACH_LANE slot_at(slots[i]) = is_filled(slots[i]) ? terms[i] : 0;
    }
  }

  __forceinline__ void load_quads(const Term* stored) const {
    const unsigned thread = fresh_thread();
#pragma unroll
    for (int k = 0; k < QUADS; k++) {
      const unsigned quad = k * THREADS + thread;
      const bool filled = is_filled(quad * QUAD);
      const Quad* from = reinterpret_cast<const Quad*>(locate(stored, filled ? quad * QUAD : 0));
#if COPIES_ASYNCHRONOUSLY
      // The copy needs no registers, and fills with zeros what it is told not to read.
      const unsigned to = __cvta_generic_to_shared(&quad_at(thread, k * THREADS));
      asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2;" ::"r"(to), "l"(from), "r"(filled ? 16 : 0)
                   : "memory");
#else
      reinterpret_cast<int4&>(quad_at(thread, k * THREADS)) =
          filled ? __ldg(reinterpret_cast<const int4*>(from)) : int4{};
#endif
    }
#if COPIES_ASYNCHRONOUSLY
    asm volatile("cp.async.wait_all;" ::: "memory");
#endif
  }

#ifdef STORED
  // All the loads start before the first is waited for.
  __forceinline__ void convert_quads(const STORED* stored) const {
    struct alignas(QUAD * sizeof(STORED)) Words {
      STORED at[QUAD];
    } words[QUADS];
    const unsigned thread = fresh_thread();
#pragma unroll
    for (int k = 0; k < QUADS; k++) {
      const unsigned slot = (k * THREADS + thread) * QUAD;
      words[k] = is_filled(slot) ? *reinterpret_cast<const Words*>(locate(stored, slot)) : Words{};
    }
#pragma unroll
    for (int k = 0; k < QUADS; k++) {
      Quad quad;
#pragma unroll
      for (int at = 0; at < QUAD; at++) quad.term[at] = TERM_OF(words[k].at[at]);
      quad_at(thread, k * THREADS) = quad;
    }
  }

  __forceinline__ void load_columns(const STORED* stored) const {
    const Stripe<const STORED> stripe(*this, stored);
#pragma unroll 4
    for (int k = 0; k < QUADS; k++) {
      Quad quad;
#pragma unroll
      for (int at = 0; at < QUAD; at++) quad.term[at] = stripe.has(k, at) ? TERM_OF(__ldg(stripe.place(k, at))) : 0;
      stripe.quad(k) = quad;
    }
  }
#endif

  __forceinline__ void store(Term* out) const {
    const unsigned thread = fresh_thread();
    if (moves_in_quads(out)) {
#pragma unroll
      for (int k = 0; k < QUADS; k++) {
        const unsigned quad = k * THREADS + thread;
        if (is_filled(quad * QUAD)) *reinterpret_cast<Quad*>(locate(out, quad * QUAD)) = quad_at(thread, k * THREADS);
      }
      return;
    }
    if constexpr (STRIDED && LINES <= THREADS) {
      const Stripe<Term> stripe(*this, out);
#pragma unroll 2
      for (int k = 0; k < QUADS; k++) {
        const Quad quad = stripe.quad(k);
#pragma unroll
        for (int at = 0; at < QUAD; at++)
          if (stripe.has(k, at)) *stripe.place(k, at) = quad.term[at];
      }
      return;
    }
#pragma unroll 8
    for (unsigned visit = thread; visit < TILE; visit += THREADS)
      if (is_filled(visited(visit))) *locate(out, visited(visit)) = slot_at(visited(visit));
  }
};

// A thread's strip, once the tile has been loaded.
struct SharedStrip {
  unsigned thread;
  Quad quad(int k) const { return quad_at(thread * QUADS, k); }
};

#if READS_STRIPS
// The same straight from memory, as its bits. The terms are integers of up to 32 bits, and the strip is aligned.
struct NarrowStrip {
  static constexpr int IN_WORD = 4 / sizeof(STORED), BITS = 8 * sizeof(STORED), WORDS = STRIP / IN_WORD;
  unsigned words[WORDS];

  __forceinline__ NarrowStrip(const Tile& tile, const Columns& columns) {
    const unsigned slot = threadIdx.x * STRIP;
    const STORED* first = tile.locate(static_cast<const STORED*>(columns.at[0].values) + columns.at[0].first, slot);
    if (tile.is_filled(slot + STRIP - 1)) {
#pragma unroll
      for (int at = 0; at < WORDS; at += 4) {
        const uint4 four = __ldg(reinterpret_cast<const uint4*>(first) + at / 4);
        words[at] = four.x, words[at + 1] = four.y, words[at + 2] = four.z, words[at + 3] = four.w;
      }
      return;
    }
#pragma unroll
    for (int at = 0; at < STRIP; at++) {
      const unsigned term = tile.is_filled(slot + at) ? first[at] : 0;
      words[at / IN_WORD] = (at % IN_WORD ? words[at / IN_WORD] : 0) | term << at % IN_WORD * BITS;
    }
  }

  Quad quad(int k) const {
    Quad quad;
#pragma unroll
    for (int at = k * QUAD; at < (k + 1) * QUAD; at++)
      quad.term[at % QUAD] = TERM_OF(static_cast<STORED>(words[at / IN_WORD] >> at % IN_WORD * BITS));
    return quad;
  }
};
#endif
