// A thread works on LANES values at once, which gives the scheduler independent chains of arithmetic.
#pragma once

using u64 = unsigned long long;

#define EACH_LANE _Pragma("unroll") for (int i = 0; i < LANES; i++)

template <class T> struct Lanes {
  T lane[LANES];
  T& operator[](int i) { return lane[i]; }
  const T& operator[](int i) const { return lane[i]; }
};

using Pack = Lanes<double>;
using RowNumbers = Lanes<u64>;
