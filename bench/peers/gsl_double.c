// GSL's qag with 21 nodes inside itself, in a loop. src/double.rs has the same integrals.
#include <gsl/gsl_integration.h>
#include <math.h>
#include <string.h>

#include "timing.h"

enum { MOST_ROWS = 1 << 16, MOST_PANELS = 1000 };
static double values[MOST_ROWS], p, x;
static int rows, is_triangle;
static gsl_function inner;
static gsl_integration_workspace *inner_room, *outer_room;
static gsl_integration_glfixed_table* rule;

static double gaussian(double y, void* unused) { return exp(-p * (x * x + y * y - x * y)); }
static double corner(double y, void* unused) { return pow(1 + p * x + 2 * y, -3); }
static double wave(double y, void* unused) { return cos(p * x * y + x - y); }
static double triangle(double y, void* unused) { return sqrt(1 + p * x * y) * exp(-y); }

// By the fixed rule if there is one, which checks the answers.
static double from_zero(const gsl_function* f, double end, gsl_integration_workspace* room) {
  if (rule) return gsl_integration_glfixed(f, 0, end, rule);
  double value, error;
  gsl_integration_qag(f, 0, end, 0, 1e-8, MOST_PANELS, GSL_INTEG_GAUSS21, room, &value, &error);
  return value;
}

static double over_y(double at, void* unused) { return x = at, from_zero(&inner, is_triangle ? at : 1, inner_room); }

static double of_row(int row) {
  p = 0.5 + 3.5 * row / (rows - 1);
  return from_zero(&(gsl_function){over_y, NULL}, 1, outer_room);
}

static void integrate(void) {
  for (int row = 0; row < rows; row++) values[row] = of_row(row);
}

int main(int count, char** words) {
  if (count != 3 || (rows = atoi(words[2])) > MOST_ROWS) return 2;
  is_triangle = !strcmp(words[1], "triangle");
  inner.function = is_triangle ? triangle : !strcmp(words[1], "wave") ? wave : !strcmp(words[1], "corner") ? corner : gaussian;
  inner_room = gsl_integration_workspace_alloc(MOST_PANELS), outer_room = gsl_integration_workspace_alloc(MOST_PANELS);
  const double seconds = median_seconds(integrate);
  rule = gsl_integration_glfixed_table_alloc(40);
  int is_right = 1;
  for (int row = 0; row < rows; row += 16) is_right &= fabs(values[row] / of_row(row) - 1) < 1e-8;
  return report(seconds, is_right);
}
