// The limit for an update of solve.Split: one Chambolle–Pock iteration for ½‖u − x‖² + 0.1·TV(u), written for that
// problem alone, with fixed steps and no stopping test. The side must be a multiple of the lanes, and every plane
// needs a row of zeros before it and after it.
#include <immintrin.h>

#ifdef __AVX512F__
#define W 8
#define OP(name) _mm512_##name##_pd
#else
#define W 4
#define OP(name) _mm256_##name##_pd
#endif
typedef double V __attribute__((vector_size(8 * W), aligned(8)));
typedef long long M __attribute__((vector_size(8 * W)));
#define AT(p) (*(V *)(p))
#define TAU 0.25
#define SIGMA 0.49

void update(double *u, double *ahead, double *across, double *down, const double *x, long n) {
  M inner = ~(M){0};
  inner[W - 1] = 0;
  for (long r = 0; r < n * n; r += n) {
    long below = r + n < n * n ? n : 0;
    for (long i = r; i < r + n; i += W) {
      V here = AT(ahead + i), gx = AT(ahead + i + 1) - here;
      if (i + W == r + n) gx = (V)(inner & (M)gx);
      V p = AT(across + i) + SIGMA * gx, q = AT(down + i) + SIGMA * (AT(ahead + i + below) - here);
      V f = OP(min)(0.1 / OP(sqrt)(p * p + q * q), OP(set1)(1));
      AT(across + i) = p * f, AT(down + i) = q * f;
    }
    for (long i = r; i < r + n; i += W) {
      V div = AT(across + i) - AT(across + i - 1) + AT(down + i) - AT(down + i - n), old = AT(u + i);
      V next = (old + TAU * (div + AT(x + i))) * (1 / (1 + TAU));
      AT(ahead + i) = 2 * next - old, AT(u + i) = next;
    }
  }
}
