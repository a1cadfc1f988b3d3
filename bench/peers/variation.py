"""The peers of BenchmarkVersusVariationUpdate and BenchmarkVersusDenoising.

The arguments are the peer, the weight of the total variation, the objective to reach, and the shape.
"""

import ctypes
import math
import time
from collections.abc import Callable
from pathlib import Path

import exchange
import numpy as np

PEER, WEIGHT, TARGET = exchange.ARGUMENTS[0], float(exchange.ARGUMENTS[1]), float(exchange.ARGUMENTS[2])
NOISY = exchange.read("noisy").reshape([int(length) for length in exchange.ARGUMENTS[3:]])
AXES = range(NOISY.ndim)


def objective(u: np.ndarray) -> float:
    squares = sum(np.diff(u, axis=axis, append=u.take([-1], axis)) ** 2 for axis in AXES)
    return float(((u - NOISY) ** 2).sum() / 2 + WEIGHT * np.sqrt(squares).sum())


def prototype() -> None:
    update = ctypes.CDLL(str(Path(__file__).resolve().parents[2] / "build/peers/native/variation.so")).update
    side = len(NOISY)
    memory = [np.zeros(NOISY.size + 3 * side) for _ in range(5)]
    planes = [m[side + -m.ctypes.data % 64 // 8 :][: NOISY.size] for m in memory]  # on cache lines
    planes[-1][:] = NOISY.ravel()
    arguments = [*(ctypes.c_void_p(plane.ctypes.data) for plane in planes), ctypes.c_long(side)]
    exchange.reply(exchange.measure(lambda: update(*arguments)))


def reach(run: Callable[[int], np.ndarray]) -> None:
    """Times the first number of iterations that reaches the target, among those that grow by half, and
    credits the peer with the count at which a power law through the last two would have."""
    count, before = 32, math.inf
    while True:
        start = time.perf_counter()
        u = run(count)
        seconds, excess = time.perf_counter() - start, objective(u) / TARGET * (1 + 1e-4) - 1
        if excess <= 1e-4:
            share = math.log(excess / 1e-4) / math.log(before / excess)
            exchange.reply(seconds * 1.5**share, u)
            return
        count, before = count * 3 // 2, excess


def scikit_image() -> None:
    from skimage.restoration import denoise_tv_chambolle

    reach(lambda count: denoise_tv_chambolle(NOISY, WEIGHT, eps=0, max_num_iter=count))


def same_in_jax() -> None:
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_enable_x64", True)

    def pad(v: jax.Array, axis: int, before: int, after: int) -> jax.Array:
        return jnp.pad(v, [(before, after) if k == axis else (0, 0) for k in AXES])

    @jax.jit
    def run(noisy: jax.Array, count: int) -> jax.Array:
        def update(_: int, state: tuple[jax.Array, list[jax.Array], jax.Array]) -> tuple[jax.Array, list[jax.Array], jax.Array]:
            x, y, tau = state
            divergence = sum(y[k] - pad(jax.lax.slice_in_dim(y[k], 0, -1, axis=k), k, 1, 0) for k in AXES)
            z, theta = (x + tau * (divergence + noisy)) / (1 + tau), 1 / jnp.sqrt(1 + tau)
            ahead, sigma = z + theta * (z - x), 1 / (4 * noisy.ndim * theta * tau)
            y = [y[k] + sigma * pad(jnp.diff(ahead, axis=k), k, 0, 1) for k in AXES]
            gain = jnp.minimum(1, WEIGHT * jax.lax.rsqrt(sum(v * v for v in y)))
            return z, [gain * v for v in y], theta * tau

        return jax.lax.fori_loop(0, count, update, (noisy, [jnp.zeros_like(noisy) for _ in AXES], jnp.float64(1)))[0]

    noisy = jnp.asarray(NOISY)
    run(noisy, 1).block_until_ready()
    reach(lambda count: np.asarray(run(noisy, count)))


{"prototype": prototype, "scikit-image": scikit_image, "JAX": same_in_jax}[PEER]()
