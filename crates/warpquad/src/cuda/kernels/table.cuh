// A tabulated function, laid out as in math/table.rs. A formula holds its address as a number.
#pragma once

class Table {
  static constexpr int HEADER = 6;
  const double* words;

 public:
  explicit Table(double address) : words(reinterpret_cast<const double*>(__double2ull_rn(address))) {}

  double header(int at) const { return __ldg(words + at); }
  int count() const { return header(0); }
  double knot(int at) const { return __ldg(words + HEADER + at); }
  double datum(int at) const { return __ldg(words + HEADER + count() + 4 * at); }

  // The last knot that is not above u, or -1.
  int index(double u) const {
    int low = -1;
    for (int high = count(); high - low > 1;) {
      const int middle = (low + high) / 2;
      (knot(middle) <= u ? low : high) = middle;
    }
    return low;
  }

  template <int ORDER> double derivative(double u) const {
    const int knots = count();
    const double first = knot(0), last = knot(knots - 1), slack = 0x1p-49 * fmax(fabs(first), fabs(last));
    if (!(u >= first - slack && u <= last + slack)) return nan("");
    u = fmin(fmax(u, first), last);
    const int at = min(index(u), knots - 2);
    const double *c = words + HEADER + knots + 4 * at, s = u - knot(at);
    if (ORDER == 0) return __ldg(c) + s * (__ldg(c + 1) + s * (__ldg(c + 2) + s * __ldg(c + 3)));
    if (ORDER == 1) return __ldg(c + 1) + s * (2 * __ldg(c + 2) + s * 3 * __ldg(c + 3));
    return 2 * __ldg(c + 2) + s * 6 * __ldg(c + 3);
  }
};
