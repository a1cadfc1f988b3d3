// What the C files share. The parameters match work.py.
#include <math.h>
#include <stddef.h>

#define T 0.5
#define P 0.7
#define GAMMA 3.0
#define GROUP 8
#define JUMP pow(2 * T * (1 - P), 1 / (2 - P))
#define TAU (JUMP * (2 - P) / (2 * (1 - P)))

// KERNEL begins a function of one point, which is n reals, and exports the loop
// that times it, so that no call from Python is counted.
#define KERNEL(name, real)                                                                        \
  static void name##_point(real *restrict, const real *restrict, const double *restrict, size_t); \
  void name(real *dst, const real *x, const double *w, size_t n, size_t points, size_t passes) {  \
    while (passes--)                                                                              \
      for (size_t i = 0; i < n * points; i += n) name##_point(dst + i, x + i, w, n);              \
  }                                                                                               \
  __attribute__((noipa)) static void name##_point(real *restrict dst, const real *restrict x,     \
                                                  const double *restrict w, size_t n)
