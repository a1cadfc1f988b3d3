// The operators on one short point, as a careful C programmer would write them for a length
// that is known only at run time. KERNEL's loop makes a batch of each.
#include <string.h>

#include "loops.h"

#define EACH for (size_t i = 0; i < n; i++)
#define LONGEST 4096

// Returns the level at which the excess of x is total, by Condat's method (2016).
static inline double level_of(const double *x, size_t n, double total) {
  double store[LONGEST], *kept = store, level = x[0] - total;
  int size = 1, waiting = 0;
  kept[0] = x[0];
  for (size_t i = 1; i < n; i++)
    if (x[i] > level) {
      level += (x[i] - level) / (size - waiting + 1);
      if (level <= x[i] - total) level = x[i] - total, waiting = size;
      kept[size++] = x[i];
    }
  kept += waiting, size -= waiting;
  while (waiting--)
    if (store[waiting] > level) *--kept = store[waiting], level += (*kept - level) / ++size;
  for (int before = 0; before != size;) {
    before = size, size = 0;
    for (int i = 0; i < before; i++)
      if (kept[i] > level) kept[size++] = kept[i];
      else level += (level - kept[i]) / (size + before - i - 1);
  }
  return level;
}

KERNEL(simplex, double) {
  double level = level_of(x, n, 1);
  EACH dst[i] = fmax(x[i] - level, 0);
}

KERNEL(l1ball, double) {
  EACH dst[i] = fabs(x[i]);
  double level = fmax(level_of(dst, n, n / 10.0), 0);
  EACH dst[i] = x[i] - fmin(fmax(x[i], -level), level);
}

KERNEL(l2, double) {
  double square = 0;
  EACH square += x[i] * x[i];
  double gain = fmax(1 - T / sqrt(square), 0);
  EACH dst[i] = gain * x[i];
}

KERNEL(cone, double) {
  double square = 0;
  for (size_t i = 1; i < n; i++) square += x[i] * x[i];
  double radius = sqrt(square), height = fmax((x[0] + radius) / 2, 0), gain = fmin(height / radius, 1);
  dst[0] = fmax(height, x[0]);
  for (size_t i = 1; i < n; i++) dst[i] = gain * x[i];
}

// Keeps the k largest moduli in a sorted list.
KERNEL(topk, double) {
  size_t k = n / 10;
  double best[LONGEST];
  memset(best, 0, k * sizeof *best);
  EACH {
    double size = fabs(x[i]);
    if (size <= best[0]) continue;
    size_t j = 0;
    for (; j + 1 < k && best[j + 1] < size; j++) best[j] = best[j + 1];
    best[j] = size;
  }
  EACH dst[i] = fabs(x[i]) >= best[0] ? x[i] : 0;
}

// Pools adjacent violators.
static inline void pool(double *dst, const double *x, size_t n) {
  double sum[LONGEST], size[LONGEST];
  size_t pools = 0;
  EACH {
    double s = x[i], m = 1;
    for (; pools && sum[pools - 1] * m >= s * size[pools - 1]; pools--) s += sum[pools - 1], m += size[pools - 1];
    sum[pools] = s, size[pools++] = m;
  }
  for (size_t k = 0; k < pools; k++) {
    double mean = sum[k] / size[k];
    for (int i = size[k]; i > 0; i--) *dst++ = mean;
  }
}

KERNEL(isotonic, double) { pool(dst, x, n); }

// Sorts by insertion, which suits short points.
KERNEL(slope, double) {
  double size[LONGEST];
  size_t from[LONGEST];
  EACH {
    size_t j = i;
    for (; j && size[j - 1] > fabs(x[i]); j--) size[j] = size[j - 1], from[j] = from[j - 1];
    size[j] = fabs(x[i]), from[j] = i;
  }
  EACH size[i] -= T * w[n - 1 - i];
  pool(size, size, n);
  EACH dst[from[i]] = copysign(fmax(size[i], 0), x[from[i]]);
}

// Extends a flat segment while some level keeps its running sum within the strength (Condat, 2013).
KERNEL(variation, double) {
  double carried = 0; // the running sum of x - dst before the segment
  for (size_t first = 0; first < n;) {
    double sum = carried, low = -1e300, high = 1e300, level;
    size_t low_end = first, high_end = first, last;
    for (size_t i = first;; i++) {
      double slack = i + 1 < n ? T : 0, share = 1.0 / (i + 1 - first);
      sum += x[i];
      double least = (sum - slack) * share, most = (sum + slack) * share;
      if (most < low) { level = low, last = low_end, carried = T; break; }
      if (least > high) { level = high, last = high_end, carried = -T; break; }
      if (i + 1 == n) { level = least, last = i; break; }
      if (least >= low) low = least, low_end = i;
      if (most <= high) high = most, high_end = i;
    }
    while (first <= last) dst[first++] = level;
  }
}
