// The everyday integrals, by GSL's qags family in a loop.
#include <gsl/gsl_errno.h>
#include <gsl/gsl_integration.h>

#include "everyday.h"
#include "timing.h"

enum { MOST_ROWS = 1 << 18, MOST_PANELS = 1000 };
static double columns[PARAMETERS][MOST_ROWS], values[MOST_ROWS], p, q, r;
static int number, rows;
static gsl_integration_workspace* room;

static double one(double (*integrand)(double, void*), int shape, double lower, double upper) {
  gsl_function f = {integrand, NULL};
  double value, error;
  if (shape == NEITHER) gsl_integration_qags(&f, lower, upper, 0, 1e-8, MOST_PANELS, room, &value, &error);
  if (shape == UPPER) gsl_integration_qagiu(&f, lower, 0, 1e-8, MOST_PANELS, room, &value, &error);
  if (shape == LOWER) gsl_integration_qagil(&f, upper, 0, 1e-8, MOST_PANELS, room, &value, &error);
  if (shape == BOTH) gsl_integration_qagi(&f, 0, 1e-8, MOST_PANELS, room, &value, &error);
  return value;
}

#define EACH(own, integrand, ...) static double f##own(double x, void* unused) { return integrand; }
#include "everyday_list.h"
#undef EACH

static void integrate(void) {
  for (int row = 0; row < rows; row++) {
    p = columns[0][row], q = columns[1][row], r = columns[2][row];
#define EACH(own, integrand, shape, lower, upper, ...) if (number == own) values[row] = one(f##own, shape, lower, upper);
#include "everyday_list.h"
  }
}

int main(int count, char** words) {
  if (count != 3 || (rows = atoi(words[2])) > MOST_ROWS) return 2;
  number = atoi(words[1]);
  gsl_set_error_handler_off();
  room = gsl_integration_workspace_alloc(MOST_PANELS);
  for (int at = 0; at < PARAMETERS * rows; at++) columns[at / rows][at % rows] = draw(number, at / rows, at % rows);
  const double seconds = median_seconds(integrate);
  return report(seconds, is_right(number, values));
}
