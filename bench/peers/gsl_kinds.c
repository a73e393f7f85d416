// GSL's qawf, given the frequency, and its qawc, given the pole, in a loop. src/kinds.rs has the same integrals.
#include <gsl/gsl_errno.h>
#include <gsl/gsl_integration.h>
#include <math.h>
#include <string.h>

#include "timing.h"

enum { MOST_ROWS = 1 << 16, MOST_PANELS = 1000, LEVELS = 10 };
static double ps[MOST_ROWS], values[MOST_ROWS];
static int is_tail, rows;

static double amplitude(double x, void* unused) { return 1 / (1 + x); }
static double numerator(double x, void* unused) { return 1 / (1 + x * x); }

static void integrate(void) {
  gsl_integration_workspace *room = gsl_integration_workspace_alloc(MOST_PANELS),
                            *cycles = gsl_integration_workspace_alloc(MOST_PANELS);
  gsl_integration_qawo_table* moments = gsl_integration_qawo_table_alloc(1, 1, GSL_INTEG_SINE, LEVELS);
  gsl_function f = {is_tail ? amplitude : numerator, NULL};
  for (int row = 0; row < rows; row++) {
    double error;
    if (!is_tail) {
      gsl_integration_qawc(&f, -1, 2, ps[row], 0, 1e-8, MOST_PANELS, room, values + row, &error);
      continue;
    }
    // qawf fills the table itself. It takes only an absolute tolerance, so it is told the integral's size.
    moments->omega = ps[row];
    gsl_integration_qawf(&f, 0, 1e-8 / (1 + ps[row]), MOST_PANELS, room, cycles, moments, values + row, &error);
  }
  gsl_integration_qawo_table_free(moments);
  gsl_integration_workspace_free(cycles);
  gsl_integration_workspace_free(room);
}

static double truth(double p) {
  if (!is_tail) return (log((2 - p) / (1 + p)) - log(2.5) / 2 - p * (atan(2) + M_PI / 4)) / (1 + p * p);
  double sum = 0;
  for (int at = -400; at < 100; at++) sum += exp(at / 8. - p * exp(at / 8.)) / (1 + exp(at / 4.)) / 8;
  return sum;
}

int main(int count, char** words) {
  if (count != 3 || (rows = atoi(words[2])) > MOST_ROWS) return 2;
  is_tail = !strcmp(words[1], "tail");
  gsl_set_error_handler_off();
  for (int row = 0; row < rows; row++) {
    const double u = (row + 0.5) / rows;
    ps[row] = is_tail ? pow(10, 5 * u - 1) : 0.25 + 1.5 * u;
  }
  const double seconds = median_seconds(integrate);
  int is_right = 1;
  for (int row = 0; row < rows; row += 16) is_right &= fabs(values[row] / truth(ps[row]) - 1) < 1e-7;
  return report(seconds, is_right);
}
