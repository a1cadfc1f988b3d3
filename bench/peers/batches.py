"""Batches of short points, with a point in each row. A peer is credited with its quickest form."""

import ctypes
from collections.abc import Callable, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
import runners
import scipy.optimize
import torch
from work import Problem, T

Array = Any  # of NumPy, JAX or PyTorch, which share no type


def level(xp: ModuleType, x: Array, total: float) -> Array:
    """Returns the level at which the excess of each row is total."""
    ranks = xp.arange(1, x.shape[1] + 1)
    descending = -(torch.sort(-x).values if xp is torch else xp.sort(-x))
    return xp.amax((xp.cumsum(descending, 1) - total) / ranks, 1)[:, None]


def simplex(xp: ModuleType, x: Array) -> Array:
    return xp.clip(x - level(xp, x, 1), min=0)


def l1ball(xp: ModuleType, x: Array) -> Array:
    t = xp.clip(level(xp, abs(x), x.shape[1] / 10), min=0)
    return x - xp.clip(x, -t, t)


def norms(xp: ModuleType, x: Array) -> Array:
    return xp.sqrt(xp.einsum("ij,ij->i", x, x))[:, None]


def l2(xp: ModuleType, x: Array) -> Array:
    return x * xp.clip(1 - T / norms(xp, x), min=0)


def cone(xp: ModuleType, x: Array) -> Array:
    radius = norms(xp, x[:, 1:])
    height = xp.clip((x[:, :1] + radius) / 2, min=0)
    return xp.concatenate([xp.maximum(height, x[:, :1]), x[:, 1:] * xp.clip(height / radius, max=1)], 1)


def topk(xp: ModuleType, x: Array) -> Array:
    k, sizes = x.shape[1] // 10, abs(x)
    if xp is np:
        return x * (sizes >= np.partition(sizes, -k)[:, -k, None])
    largest = torch.topk(sizes, k).values if xp is torch else jax.lax.top_k(sizes, k)[0]
    return x * (sizes >= largest[:, -1:])


def isotonic_rows(x: Array) -> Array:
    """SciPy takes one long row, in which a ramp keeps the points apart."""
    ramp = 2 * np.abs(x).max() * np.arange(len(x))[:, None]
    return scipy.optimize.isotonic_regression((x + ramp).ravel()).x.reshape(x.shape) - ramp


def slope_rows(x: Array, w: Array) -> Array:
    order, z = np.argsort(abs(x)), np.empty_like(x)
    np.put_along_axis(z, order, isotonic_rows(np.take_along_axis(abs(x), order, 1) - T * w[::-1]).clip(0), 1)
    return np.copysign(z, x)


ARRAY: dict[str, Callable[[ModuleType, Array], Array]] = {f.__name__: f for f in (simplex, l1ball, l2, cone, topk)}
SCIPY: dict[str, Callable[[Array, Array], Array]] = {"isotonic": lambda x, w: isotonic_rows(x), "slope": slope_rows}
OPTAX: dict[str, Callable[[Array], Array]] = {
    "simplex": optax.projections.projection_simplex,
    "l1ball": lambda row: optax.projections.projection_l1_ball(row, len(row) / 10),
}


def repeated(name: str, call: Callable[[], Array]) -> runners.Runner:
    def run(passes: int) -> None:
        for _ in range(passes):
            call()

    return runners.Runner(name, runners.stopwatch(run), lambda: np.asarray(call()))


def compiled(name: str, form: Callable[[Array], Array], x: Array) -> runners.Runner:
    call, rows = jax.jit(form, compiler_options=runners.XLA_OPTIONS), jnp.array(x)
    return repeated(name, lambda: call(rows).block_until_ready())


def peers(build: Path, p: Problem) -> Iterator[runners.Runner]:
    """Yields every form that a peer has for p."""
    formula = p.operator.formula
    yield runners.c("C", getattr(ctypes.CDLL(str(build / "batches.so")), formula), p, p.real)
    if formula in ARRAY:
        array, tensor = ARRAY[formula], torch.from_numpy(p.x)
        yield repeated("NumPy", lambda: array(np, p.x))
        yield repeated("PyTorch", lambda: array(torch, tensor))
        yield compiled("JAX", lambda x: array(jnp, x), p.x)
    if formula in OPTAX:
        yield compiled("optax", jax.vmap(OPTAX[formula]), p.x)
    if formula in SCIPY:
        yield repeated("SciPy", lambda: SCIPY[formula](p.x, p.w))
