// The operators as plain C loops, written so that the compiler vectorises them.
#include <stdlib.h>
#include <string.h>
#include <tgmath.h>

#include "loops.h"

#define EACH for (size_t i = 0; i < n; i++)

// A run of short loops over a batch vectorises and overlaps better than one long loop.
// Every size is a multiple of a batch.
#define BATCH 128
#define BATCHES for (__auto_type end = x + n; x < end; x += BATCH, dst += BATCH)
#define LANES for (int i = 0; i < BATCH; i++)

KERNEL(soft_float64, double) { EACH dst[i] = x[i] - fmin(fmax(x[i], -T), T); }
KERNEL(soft_float32, float) { EACH dst[i] = x[i] - fminf(fmaxf(x[i], -T), T); }

KERNEL(weighted_float64, double) { EACH dst[i] = x[i] - fmin(fmax(x[i], -T * w[i]), T * w[i]); }

KERNEL(hard_float64, double) { EACH dst[i] = fabs(x[i]) > sqrt(2 * T) ? x[i] : 0; }

KERNEL(mcp_float64, double) {
  EACH dst[i] = copysign(fmin(fabs(x[i]), fmax(fabs(x[i]) - T, 0) * (GAMMA / (GAMMA - T))), x[i]);
}

#define SHRINK_ROWS(name, real, width)                                                 \
  KERNEL(name, real) {                                                                 \
    BATCHES {                                                                          \
      real s[BATCH / width] = {0};                                                     \
      for (int g = 0; g < BATCH / width; g++)                                          \
        for (int j = 0; j < width; j++) s[g] += x[g * width + j] * x[g * width + j];   \
      for (int g = 0; g < BATCH / width; g++) s[g] = fmax(1 - (real)T / sqrt(s[g]), (real)0); \
      for (int g = 0; g < BATCH / width; g++)                                          \
        for (int j = 0; j < width; j++) dst[g * width + j] = s[g] * x[g * width + j];  \
    }                                                                                  \
  }
SHRINK_ROWS(radial_complex128, double, 2)
SHRINK_ROWS(radial_complex64, float, 2)
SHRINK_ROWS(group_float64, double, GROUP)

// lp_root of forms.py, with glibc's vector exp and log.
KERNEL(lp_float64, double) {
  BATCHES {
    double y[BATCH], z[BATCH], power[BATCH];
    LANES y[i] = fmax(fabs(x[i]), TAU), z[i] = y[i] - (TAU - JUMP) * (0.5 + 0.5 * TAU / y[i]);
    for (int k = 0; k < 2; k++) {
      LANES power[i] = log(z[i]);
      LANES power[i] = exp((P - 1) * power[i]);
      LANES {
        double g = T * P * power[i], f = z[i] - y[i] + g, d = z[i] - (1 - P) * g;
        z[i] -= f * z[i] * d / (d * d - (1 - P) * (2 - P) / 2 * f * g);
      }
    }
    LANES dst[i] = fabs(x[i]) > TAU ? copysign(z[i], x[i]) : 0;
  }
}

// Michelot's iteration: the threshold rises until no further element falls below it.
KERNEL(l1ball_float64, double) {
  double t = 0;
  for (size_t count = 0, last = 1; count != last;) {
    double sum = 0;
    last = count, count = 0;
    EACH sum += fabs(x[i]) > t ? fabs(x[i]) : 0, count += fabs(x[i]) > t;
    t = fmax(t, (sum - n / 10.0) / count);
  }
  EACH dst[i] = x[i] - fmin(fmax(x[i], -t), t);
}

// Total variation by dynamic programming (Johnson, 2013), which is linear on every signal. The derivative of the least
// cost so far is piecewise linear, and a knot holds the change of its slope and its offset.
KERNEL(variation_float64, double) {
  struct knot { double at, slope, offset; } *knots = malloc(2 * n * sizeof *knots), *first = knots + n, *end = first;
  double *high = malloc(n * sizeof *high), *low = dst, edge = 0;
  EACH {
    double t = i + 1 < n ? T : 0, left = 1, below = -x[i] - edge, right = 1, above = edge - x[i];
    for (; first < end && left * first->at + below < -t; first++) left += first->slope, below += first->offset;
    for (; first < end && right * end[-1].at + above > t; end--) right -= end[-1].slope, above -= end[-1].offset;
    low[i] = (-t - below) / left, high[i] = (t - above) / right, edge = T;
    *--first = (struct knot){low[i], left, below + t};
    *end++ = (struct knot){high[i], -right, t - above};
  }
  for (size_t i = n - 1; i--;) dst[i] = fmin(fmax(dst[i + 1], low[i]), high[i]);
  free(knots), free(high);
}

// What memory allows: the quicker of the first two, or the third where weights are read as well.
KERNEL(copy_memcpy, double) { memcpy(dst, x, n * sizeof *x); }
KERNEL(copy_loop, double) { EACH dst[i] = -x[i]; }
KERNEL(copy_weighted, double) { EACH dst[i] = x[i] + w[i]; }
