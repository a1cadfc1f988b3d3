// Three kernels in hand-written AVX-512, to show what the machine can do. They are no
// library: lengths are multiples of 32, and overflow and other edge cases are left out.
#ifdef __AVX512DQ__
#include <immintrin.h>

#include "loops.h"

#define B _mm512_set1_pd
#define FMA _mm512_fmadd_pd
#define FNMA _mm512_fnmadd_pd
#define LOAD _mm512_loadu_pd

KERNEL(soft_float64, double) {
#pragma GCC unroll 4
  for (size_t i = 0; i < n; i += 8) {
    __m512d v = LOAD(x + i);
    _mm512_storeu_pd(dst + i, v - _mm512_range_pd(v, B(T), 2));
  }
}

// Eight moduli a step: rsqrt14, then one fourth-order correction. No sqrt, no division.
KERNEL(radial_complex128, double) {
  for (size_t i = 0; i < n; i += 16) {
    __m512d a = LOAD(x + i), b = LOAD(x + i + 8);
    __m512d re = _mm512_unpacklo_pd(a, b), im = _mm512_unpackhi_pd(a, b);
    __m512d q = FMA(re, re, im * im), r = _mm512_rsqrt14_pd(q), e = FNMA(q * r, r, B(1));
    r = FMA(r * e, FMA(e, FMA(e, B(0.3125), B(0.375)), B(0.5)), r);
    __m512d s = _mm512_max_pd(FNMA(r, B(T), B(1)), B(0));
    _mm512_storeu_pd(dst + i, _mm512_unpacklo_pd(s * re, s * im));
    _mm512_storeu_pd(dst + i + 8, _mm512_unpackhi_pd(s * re, s * im));
  }
}

// lp: a power from tables and a polynomial, then a series for the shrinkage. The degrees suit p <= 0.7.
enum { POW_DEG = 9, SERIES_DEG = 15 };
static double ratio, t_mid, pow_c[POW_DEG + 1], series_c[SERIES_DEG + 1];
static double inv_m[16], pow_m[16], pow_e_low[16], pow_e_high[8];

// Monomial coefficients of the Chebyshev interpolant of f(mid + u), |u| <= half.
static void interpolate(long double f(long double), long double mid, long double half, int deg, double *out) {
  long double u[32], d[32], c[32] = {0};
  for (int i = 0; i <= deg; i++)
    u[i] = half * cosl(acosl(-1) * (i + 0.5L) / (deg + 1)), d[i] = f(mid + u[i]);
  for (int k = 1; k <= deg; k++)
    for (int i = deg; i >= k; i--) d[i] = (d[i] - d[i - 1]) / (u[i] - u[i - k]);
  for (int i = deg; i >= 0; i--) {
    for (int k = deg; k > 0; k--) c[k] = c[k - 1] - u[i] * c[k];
    c[0] = d[i] - u[i] * c[0];
  }
  for (int i = 0; i <= deg; i++) out[i] = c[i];
}
static long double power(long double r) { return powl(1 + r, P - 2.0L); }
static long double shrinkage_over_w(long double t) {
  long double p = P, w = (1 - t * t) / ratio, v = (1 - p) / (2 - p);
  long double eps = w * p * powl(2, 1 - p) * (1 - v) * powl(v, 1 - p), d = eps;
  for (int k = 0; k < 60; k++) { // Newton on d = eps (1-d)^(p-1), where d = 1 - x/y
    long double g = eps * powl(1 - d, p - 1);
    d -= (d - g) / (1 - (1 - p) * g / (1 - d));
  }
  return d / w;
}
__attribute__((constructor)) static void lp_setup(void) {
  ratio = P * pow(2, 1 - P);
  t_mid = (1 + sqrt(1 - ratio)) / 2;
  interpolate(shrinkage_over_w, t_mid, 1 - t_mid, SERIES_DEG, series_c);
  interpolate(power, 0, 1 / 33.0L, POW_DEG, pow_c);
  for (int j = 0; j < 16; j++) {
    inv_m[j] = 1 / (1 + (j + 0.5) / 16), pow_m[j] = powl(inv_m[j], 2.0L - P);
    pow_e_low[j] = powl(2, (P - 2.0L) * j);
  }
  for (int j = 63; j < 71; j++) pow_e_high[j & 7] = powl(2, (P - 2.0L) * (16 * j - 1023));
}
#define TABLE16(t, i) _mm512_permutex2var_pd(LOAD(t), i, LOAD(t + 8))
#define EACH _Pragma("GCC unroll 4") for (int j = 0; j < 4; j++)
KERNEL(lp_float64, double) {
  __m512d inv_tau = B(1 / TAU);
  for (size_t i = 0; i < n; i += 32) { // four interleaved chains hide the latency
    __m512d r[4], w[4], h[4];
    EACH {
      __m512d s = _mm512_min_pd(_mm512_max_pd(_mm512_abs_pd(LOAD(x + i + 8 * j)) * inv_tau, B(1)), B(0x1p64));
      __m512i bits = _mm512_castpd_si512(s), m = _mm512_srli_epi64(bits, 48);
      r[j] = FMA(_mm512_getmant_pd(s, _MM_MANT_NORM_1_2, _MM_MANT_SIGN_zero), TABLE16(inv_m, m), B(-1));
      w[j] = TABLE16(pow_m, m) * TABLE16(pow_e_low, _mm512_srli_epi64(bits, 52)) *
             _mm512_permutexvar_pd(_mm512_srli_epi64(bits, 56), LOAD(pow_e_high));
      h[j] = B(pow_c[POW_DEG]);
    }
    for (int k = POW_DEG - 1; k >= 0; k--) EACH h[j] = FMA(h[j], r[j], B(pow_c[k]));
    EACH w[j] *= h[j], r[j] = _mm512_sqrt_pd(FNMA(w[j], B(ratio), B(1))) - B(t_mid), h[j] = B(series_c[SERIES_DEG]);
    for (int k = SERIES_DEG - 1; k >= 0; k--) EACH h[j] = FMA(h[j], r[j], B(series_c[k]));
    EACH {
      __m512d y = LOAD(x + i + 8 * j);
      __mmask8 active = _mm512_cmp_pd_mask(_mm512_abs_pd(y), B(TAU), _CMP_NLE_UQ);
      _mm512_storeu_pd(dst + i + 8 * j, _mm512_maskz_fnmadd_pd(active, w[j] * h[j], y, y));
    }
  }
}
#endif
