// The prototype for batches of small matrices, with one in each lane of AVX2 or AVX-512. It is a limit and not a
// peer: it knows one functional and one step, takes a multiple of 8 matrices of ordinary numbers, and has no edge cases.
#include <immintrin.h>
#include <math.h>
#include <string.h>

#ifdef __AVX512F__
#define W 8
#define OP(name) _mm512_##name##_pd
#else
#define W 4
#define OP(name) _mm256_##name##_pd
#endif
typedef double V __attribute__((vector_size(8 * W), aligned(8)));
typedef long long M __attribute__((vector_size(8 * W)));
#define ALL OP(set1)
#define UNROLL _Pragma("GCC unroll 8")
#define INLINE __attribute__((always_inline)) static inline
INLINE V where(M m, V a) { return (V)(m & (M)a); }
INLINE int any(M m) {
#if W == 8
  return _mm512_test_epi64_mask((__m512i)m, (__m512i)m);
#else
  return _mm256_movemask_pd((__m256d)m);
#endif
}

// Exchanges the rows and columns of a W x W tile.
INLINE void transpose(V *r) {
  V t[W];
  UNROLL for (int i = 0; i < W; i += 2) t[i] = OP(unpacklo)(r[i], r[i + 1]), t[i + 1] = OP(unpackhi)(r[i], r[i + 1]);
#if W == 4
  UNROLL for (int i = 0; i < 2; i++) r[i] = _mm256_permute2f128_pd(t[i], t[i + 2], 0x20), r[i + 2] = _mm256_permute2f128_pd(t[i], t[i + 2], 0x31);
#else
  V u[W];
  UNROLL for (int k = 0; k < 4; k++) {
    int i = k + (k & 2);
    u[i] = _mm512_shuffle_f64x2(t[i], t[i + 2], 0x88), u[i + 2] = _mm512_shuffle_f64x2(t[i], t[i + 2], 0xdd);
  }
  UNROLL for (int i = 0; i < 4; i++) r[i] = _mm512_shuffle_f64x2(u[i], u[i + 4], 0x88), r[i + 4] = _mm512_shuffle_f64x2(u[i], u[i + 4], 0xdd);
#endif
}

// Element i of W points of length n goes to tile[i], and back. Both may run W - 1 elements past the last point.
INLINE void gather(V *tile, const double *x, int n) {
  for (int i = 0; i < n; i += W) {
    V r[W];
    UNROLL for (int l = 0; l < W; l++) r[l] = *(V *)(x + l * n + i);
    transpose(r);
    UNROLL for (int l = 0; l < W; l++) tile[i + l] = r[l];
  }
}

INLINE void scatter(double *dst, const V *tile, int n) {
  for (int i = (n - 1) / W * W; i >= 0; i -= W) {
    V r[W];
    UNROLL for (int l = 0; l < W; l++) r[l] = tile[i + l];
    transpose(r);
    UNROLL for (int l = 0; l < W; l++) *(V *)(dst + l * n + i) = r[l];
  }
}

// The nuclear norm's prox at 0.5 for square matrices: one-sided Jacobi makes the rows of B = J·A orthogonal,
// and then the result is A·Bᵀ·diag(max(1 − 0.5/σ, 0)/σ²)·B, so J is never formed. The pairs of a round are disjoint.
void nuclear_lanes(double *dst, const double *x, int n, int count) {
  int m = round(sqrt(n)), even = m + m % 2;
  V a[256 + W], b[256 + W], out[256 + W], c[8], s[8];
  for (; count; count -= W, x += W * n, dst += W * n) {
    gather(a, x, n);
    memcpy(b, a, n * sizeof(V));
    for (int moving = 1; moving;) {
      moving = 0;
      for (int turn = 0; turn < even - 1; turn++) {
        V *p[8], *q[8];
        int pairs = 0;
        for (int k = m % 2; k < even / 2; k++, pairs++) {
          p[pairs] = b + m * ((turn + k) % (even - 1)), q[pairs] = b + m * (k ? (turn + even - 1 - k) % (even - 1) : even - 1);
          V pp = {0}, qq = {0}, pq = {0};
          for (int i = 0; i < m; i++) pp += p[pairs][i] * p[pairs][i], qq += q[pairs][i] * q[pairs][i], pq += p[pairs][i] * q[pairs][i];
          moving |= any(pq * pq > 1e-17 * pp * qq); // convergence is quadratic, so this sweep then finishes the work
          V d = (qq - pp) / 2, sign = where(d < 0, ALL(-2)) + 1, t = sign * pq / (sign * d + OP(sqrt)(d * d + pq * pq) + 1e-300);
          c[pairs] = 1 / OP(sqrt)(1 + t * t), s[pairs] = c[pairs] * t;
        }
        for (int k = 0; k < pairs; k++)
          for (int i = 0; i < m; i++) {
            V u = p[k][i], v = q[k][i];
            p[k][i] = c[k] * u - s[k] * v, q[k][i] = s[k] * u + c[k] * v;
          }
      }
    }
    memset(out, 0, (n + W) * sizeof(V));
    for (V *row = b; row < b + n; row += m) {
      V square = {0};
      for (int i = 0; i < m; i++) square += row[i] * row[i];
      V factor = where(square > 0.25, (1 - 0.5 / OP(sqrt)(square)) / square);
      for (int r = 0; r < m; r++) {
        V along = {0};
        for (int i = 0; i < m; i++) along += a[r * m + i] * row[i];
        for (int i = 0; i < m; i++) out[r * m + i] += along * factor * row[i];
      }
    }
    scatter(dst, out, n);
  }
}
