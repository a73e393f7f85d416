// Runs a table of instructions that cuda/interpreter.rs wrote.
#pragma once
#include "rows.cuh"

inline double operate(int number, double a, double b, double c);

template <int BITS> static __noinline__ void interpret(const u64* instructions, int count, double* registers) {
  __builtin_assume(__isLocal(registers));
  u64 next = __ldg(instructions);
#pragma unroll 1
  for (int at = 1; at <= count; at++) {
    const u64 word = next;
    next = __ldg(instructions + min(at, count - 1));
    const auto field = [&](int place) -> double& { return registers[unsigned(word >> place * BITS) % (1 << BITS)]; };
    field(3) = operate(word >> 4 * BITS, field(2), field(1), field(0));
  }
}
