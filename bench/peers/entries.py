"""The peers of BenchmarkVersusLosses and BenchmarkVersusExponentialCones: `entries.py FOLDER PEER ROW`."""

from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np
from exchange import ARGUMENTS, BUDGET, measure, read, reply

# These are the step and the parameters of bench/entries_test.go.
T, TAU, P, GAMMA = 0.5, 0.3, 1.3, 3.0

# A formula takes an array module, the point and its weights. Numba's arrays are single numbers.
Array = Any
Formula = Callable[[ModuleType, Array, Array], Array]


def logistic(xp: ModuleType, x: Array, w: Array) -> Array:
    """Two Halley steps, from a start that is tuned to the step."""
    z = x + T * xp.minimum(xp.maximum(0.45 - 0.19 * x, 0.0), 1.0)
    for _ in range(2):
        s = 1 / (1 + xp.exp(z))
        f, bend = z - x - T * s, T * s * (1 - s)
        z = z - f * (1 + bend) / ((1 + bend) ** 2 - 0.5 * f * bend * (2 * s - 1))
    return z


def entropy(xp: ModuleType, x: Array, w: Array) -> Array:
    """Three Halley steps in ln z, from a start that is tuned to the step and to |x| < 6."""
    a = x / T - 1
    y = xp.minimum(xp.minimum(a, 0.45 * a - 0.85), 0.17 * a - 0.1)
    for _ in range(3):
        e = xp.exp(y) / T
        f = y + e - a
        step = f * (1 + e) / ((1 + e) ** 2 - 0.5 * f * e)
        y = y - step
    return T * e * (1 - step + 0.5 * step * step)


def power(xp: ModuleType, x: Array, w: Array) -> Array:
    """Three Halley steps in ln z, from the lesser of the roots of the two terms."""
    r = xp.maximum(abs(x), 1e-300)
    y = xp.log(r)
    y = xp.minimum(y, (y - np.log(T * P)) / (P - 1)) - 0.4
    for _ in range(3):
        a, b = xp.exp(y), T * P * xp.exp((P - 1) * y)
        f, slope = a + b - r, a + (P - 1) * b
        step = f * slope / (slope * slope - 0.5 * f * (a + (P - 1) ** 2 * b))
        y = y - step
    return xp.copysign(a * (1 - step + 0.5 * step * step), x)


def mcp(xp: ModuleType, x: Array, w: Array) -> Array:
    return xp.copysign(xp.minimum(xp.maximum(abs(x) - T * w, 0.0) * (GAMMA / (GAMMA - T)), abs(x)), x)


def scad(xp: ModuleType, x: Array, w: Array) -> Array:
    ramp = ((GAMMA - 1) * abs(x) - T * GAMMA * w) * (1 / (GAMMA - 1 - T))
    return xp.copysign(xp.minimum(xp.maximum(xp.maximum(abs(x) - T * w, 0.0), ramp), abs(x)), x)


FORMULAS: dict[str, Formula] = {
    "logistic": logistic,
    "entropy": entropy,
    "lp, p = 1.3": power,
    "squared hinge": lambda xp, x, w: xp.maximum(xp.minimum((x + 2 * T) * (1 / (1 + 2 * T)), 1.0), x),
    "quantile": lambda xp, x, w: x - xp.minimum(xp.maximum(x, T * (TAU - 1)), T * TAU),
    "capped l1": lambda xp, x, w: x - (abs(x) <= 1 + T / 2) * xp.minimum(xp.maximum(x, -T), T),
    "three levels": lambda xp, x, w: (x > 0.5) * 1.0 - (x <= -0.5) * 1.0,
    "weighted elastic net": lambda xp, x, w: (x - xp.minimum(xp.maximum(x, -T * w), T * w)) / (1 + T * w),
    "weighted MCP": mcp,
    "weighted SCAD": scad,
}


def with_numba(formula: Formula, x: np.ndarray, w: np.ndarray) -> tuple[float, np.ndarray]:
    import numba

    inline = numba.njit(fastmath=True, error_model="numpy", inline="always")(formula)

    @numba.njit(fastmath=True, error_model="numpy")
    def repeat(dst: np.ndarray, x: np.ndarray, w: np.ndarray, count: int) -> None:
        for _ in range(count):
            for i in range(len(x)):
                dst[i] = inline(np, x[i], w[i])

    # Many calls for each one from Python leave its overhead out.
    dst, count = np.empty_like(x), max((1 << 20) // len(x), 1)
    return measure(lambda: repeat(dst, x, w, count)) / count, dst


def with_jax(formula: Formula, x: np.ndarray, w: np.ndarray) -> tuple[float, np.ndarray]:
    import jax

    jax.config.update("jax_enable_x64", True)
    call = jax.jit(lambda dst, x, w: formula(jax.numpy, x, w), donate_argnums=0, keep_unused=True)
    dst, *inputs = (jax.numpy.array(a) for a in (x, x, w))

    def work() -> None:
        nonlocal dst
        dst = call(dst, *inputs).block_until_ready()

    return measure(work), np.asarray(dst)


def with_scs(x: np.ndarray) -> tuple[float, np.ndarray]:
    """SCS has no call for a projection. With no matrix, its first iteration projects 2x, and it times that itself."""
    import scipy.sparse
    import scs

    empty = scipy.sparse.csc_matrix(([1e-300], ([0], [0])), shape=(len(x), 1))
    problem = {"A": empty, "b": x, "c": np.zeros(1)}
    solver = scs.SCS(problem, {"ep": len(x) // 3}, max_iters=1, normalize=False, acceleration_lookback=0, verbose=False)
    seconds: list[float] = []
    while sum(seconds) < BUDGET:
        result = solver.solve(warm_start=False)
        seconds.append(result["info"]["cone_time"] / 1000)
    return float(np.mean(seconds)), result["s"] / 2


def main(peer: str, row: str) -> None:
    if peer == "SCS":
        reply(*with_scs(read("x")))
    else:
        reply(*{"Numba": with_numba, "JAX": with_jax}[peer](FORMULAS[row], read("x"), read("w")))


if __name__ == "__main__":
    main(*ARGUMENTS)
