"""Each way that a Python peer can do each formula. A peer is credited with its quickest."""

import numba
import numpy as np
import pywt
import scipy.optimize
import sigpy
import sklearn.isotonic
import torch

from work import GAMMA, GROUP, JUMP, TAU, P, T

HARD = (2 * T) ** 0.5
FIRM = GAMMA / (GAMMA - T)


def lp_root(y, power):
    """Solves z - y + T*P*z^(P-1) = 0 for y >= TAU. From this start, two Halley steps reach rounding error."""
    z = y - (TAU - JUMP) * (0.5 + 0.5 * TAU / y)
    for _ in range(2):
        g = T * P * power(z)
        f, d = z - y + g, z - (1 - P) * g
        z = z - f * z * d / (d * d - (1 - P) * (2 - P) / 2 * f * g)
    return z


# Formulas in the array module xp, which is NumPy, JAX or PyTorch.


def shrink(xp, x, t):
    return x - xp.clip(x, -t, t)


def shrink_rows(xp, x, width):
    rows = x.reshape(-1, width)
    return (rows * xp.clip(1 - T / xp.sqrt((rows * rows).sum(1)), min=0)[:, None]).reshape(-1)


def radial(xp, z, w):
    return z * xp.clip(1 - T / xp.sqrt(z.real * z.real + z.imag * z.imag), min=0)


def lp(xp, x, w):
    z = lp_root(xp.clip(abs(x), min=TAU), lambda z: xp.exp((P - 1) * xp.log(z)))
    return xp.where(abs(x) > TAU, xp.copysign(z, x), 0)


ARRAY = {
    "soft": lambda xp, x, w: shrink(xp, x, T),
    "weighted": lambda xp, x, w: shrink(xp, x, T * w),
    "radial": radial,
    "lp": lp,
    "hard": lambda xp, x, w: xp.where(abs(x) > HARD, x, 0),
    "mcp": lambda xp, x, w: xp.clip(FIRM * shrink(xp, x, T), -abs(x), abs(x)),
    "group": lambda xp, x, w: shrink_rows(xp, x, GROUP),
}

# NumPy and PyTorch with few temporaries. These write to dst, or else return the answer.


def shrink_into(xp, dst, x, t):
    xp.subtract(x, xp.clip(x, -t, t, out=dst), out=dst)


def scale_into(xp, dst, x, norm):
    xp.multiply(x, 1 - T / xp.clip(norm, min=T, out=norm), out=dst)


def lp_active(xp, dst, x, w):
    active = xp.where(abs(x) > TAU)
    y = x[active]
    dst[:] = 0
    dst[active] = xp.copysign(lp_root(abs(y), lambda z: z ** (P - 1)), y)


def group_numpy(dst, x, w):
    rows = x.reshape(-1, GROUP)
    scale_into(np, dst.reshape(-1, GROUP), rows, np.sqrt(np.einsum("ij,ij->i", rows, rows))[:, None])


def group_torch(dst, x, w):
    rows = x.view(-1, GROUP)
    scale_into(torch, dst.view(-1, GROUP), rows, torch.linalg.vector_norm(rows, dim=1, keepdim=True))


def l1ball_numpy(dst, x, w):
    descending = np.sort(np.abs(x, out=dst))[::-1]
    shrink_into(np, dst, x, np.max((np.cumsum(descending) - x.size / 10) / np.arange(1, x.size + 1)))


def topk_numpy(dst, x, w):
    rank = x.size - x.size // 10
    np.abs(x, out=dst).partition(rank)
    least = dst[rank]
    np.multiply(x, np.abs(x, out=dst) >= least, out=dst)


def topk_torch(dst, x, w):
    kept = torch.topk(torch.abs(x, out=dst), len(x) // 10, sorted=False).indices
    dst.zero_()[kept] = x[kept]


def slope_scipy(dst, x, w):
    order = np.argsort(np.abs(x, out=dst))
    dst[order] = scipy.optimize.isotonic_regression(dst[order] - T * w[::-1]).x.clip(0)
    np.copysign(dst, x, out=dst)


EAGER = {
    "NumPy": {
        "soft": lambda dst, x, w: shrink_into(np, dst, x, T),
        "weighted": lambda dst, x, w: np.subtract(x, np.maximum(np.minimum(x, T * w, out=dst), -T * w, out=dst), out=dst),
        "radial": lambda dst, x, w: scale_into(np, dst, x, abs(x)),
        "lp": lambda dst, x, w: lp_active(np, dst, x, w),
        "hard": lambda dst, x, w: np.multiply(x, np.abs(x, out=dst) > HARD, out=dst),
        "group": group_numpy,
        "l1ball": l1ball_numpy,
        "topk": topk_numpy,
    },
    "PyTorch": {
        "soft": lambda dst, x, w: torch.nn.functional.softshrink(x, T, out=dst),
        "weighted": lambda dst, x, w: shrink_into(torch, dst, x, T * w),
        "lp": lambda dst, x, w: lp_active(torch, dst, x, w),
        "hard": lambda dst, x, w: torch.hardshrink(x, HARD, out=dst),
        "group": group_torch,
        "topk": topk_torch,
    },
    "SigPy": {
        "soft": lambda dst, x, w: sigpy.soft_thresh(x.dtype.type(T), x),
        "weighted": lambda dst, x, w: sigpy.soft_thresh(T * w, x),
        "radial": lambda dst, x, w: sigpy.soft_thresh(x.real.dtype.type(T), x),
        "hard": lambda dst, x, w: sigpy.hard_thresh(HARD, x),
        "l1ball": lambda dst, x, w: sigpy.l1_proj(x.size / 10, x),
    },
    "PyWavelets": {
        "soft": lambda dst, x, w: pywt.threshold(x, T, "soft"),
        "weighted": lambda dst, x, w: pywt.threshold(x, T * w, "soft"),
        "radial": lambda dst, x, w: pywt.threshold(x, T, "soft"),
        "hard": lambda dst, x, w: pywt.threshold(x, HARD, "hard"),
        "mcp": lambda dst, x, w: pywt.threshold_firm(x, T, GAMMA),
    },
    "SciPy": {
        "isotonic": lambda dst, x, w: scipy.optimize.isotonic_regression(x).x,
        "slope": slope_scipy,
    },
    "scikit-learn": {"isotonic": lambda dst, x, w: sklearn.isotonic.isotonic_regression(x)},
}

# Numba's loops, which see complex data as its parts.

jit = numba.njit(fastmath=True, error_model="numpy")
lp_root_jit = jit(lp_root)
power_jit = jit(lambda z: np.exp((P - 1) * np.log(z)))


def soft_loop(dst, x, w):
    t = x.dtype.type(T)
    for i in range(x.size):
        dst[i] = x[i] - min(max(x[i], -t), t)


def weighted_loop(dst, x, w):
    for i in range(x.size):
        dst[i] = x[i] - min(max(x[i], -T * w[i]), T * w[i])


def radial_loop(dst, x, w):
    zero, one, t = x.dtype.type(0), x.dtype.type(1), x.dtype.type(T)
    for i in range(x.size // 2):
        re, im = x[2 * i], x[2 * i + 1]
        s = max(one - t / np.sqrt(re * re + im * im), zero)
        dst[2 * i], dst[2 * i + 1] = s * re, s * im


def lp_loop(dst, x, w):
    for i in range(x.size):
        dst[i] = np.copysign(lp_root_jit(abs(x[i]), power_jit), x[i]) if abs(x[i]) > TAU else 0


def hard_loop(dst, x, w):
    for i in range(x.size):
        dst[i] = x[i] if abs(x[i]) > HARD else 0


def mcp_loop(dst, x, w):
    for i in range(x.size):
        dst[i] = np.copysign(min(abs(x[i]), FIRM * max(abs(x[i]) - T, 0)), x[i])


def group_loop(dst, x, w):
    for g in range(x.size // GROUP):
        square = 0.0
        for j in range(GROUP):
            square += x[g * GROUP + j] ** 2
        s = max(1 - T / np.sqrt(square), 0)
        for j in range(GROUP):
            dst[g * GROUP + j] = s * x[g * GROUP + j]


def l1ball_loop(dst, x, w):
    """Michelot's iteration, as in loops.c."""
    t, count, last = 0.0, 0, 1
    while count != last:
        total, count, last = 0.0, 0, count
        for i in range(x.size):
            total += abs(x[i]) * (abs(x[i]) > t)
            count += abs(x[i]) > t
        t = max(t, (total - x.size / 10) / count)
    for i in range(x.size):
        dst[i] = x[i] - min(max(x[i], -t), t)


LOOPS = {
    formula: jit(loop)
    for formula, loop in dict(
        soft=soft_loop, weighted=weighted_loop, radial=radial_loop, lp=lp_loop,
        hard=hard_loop, mcp=mcp_loop, group=group_loop, l1ball=l1ball_loop,
    ).items()
}
