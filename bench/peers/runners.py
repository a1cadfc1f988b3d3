"""Turns prox and each form of each peer into a Runner on one Problem."""

import ctypes
import functools
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np
import torch

import forms

BLOCK = 1 << 14  # elements whose temporaries stay in cache
XLA_OPTIONS = {"xla_cpu_prefer_vector_width": 512, "xla_cpu_enable_fast_math": True}

jax.config.update("jax_enable_x64", True)
jax.config.update("jax_cpu_enable_async_dispatch", False)


@dataclass
class Runner:
    name: str
    # Makes that many passes over the points, and returns the nanoseconds that they took.
    time: Callable[[int], int]
    # Returns the answers of the last pass, before another runner overwrites them.
    answer: Callable[[], np.ndarray]


def stopwatch(run):
    def timed(passes):
        start = time.perf_counter_ns()
        run(passes)
        return time.perf_counter_ns() - start

    return timed


def start_worker(build, p):
    arguments = [build / "worker", p.operator.formula, p.operator.dtype, str(p.n), str(len(p.x))]
    arguments.append("batch" if p.operator.lengths else "loop")
    return subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE)


def prox(worker, p):
    def ask(passes, size):
        worker.stdin.write(passes.to_bytes(8, sys.byteorder))
        worker.stdin.flush()
        reply = worker.stdout.read(size)
        if len(reply) < size:
            sys.exit(f"the worker stopped on {p.operator.title}")
        return reply

    worker.stdin.writelines([p.w.data, p.x.data])
    return Runner(
        "prox",
        lambda passes: int.from_bytes(ask(passes, 8), sys.byteorder),
        lambda: np.frombuffer(ask(0, p.x.nbytes), p.x.dtype),
    )


def eager(name, form, p, block):
    """Calls form from Python on each block of each point."""
    wrap = torch.from_numpy if name == "PyTorch" else np.asarray
    cuts = [slice(i, i + block) for i in range(0, p.n, block)]
    calls = [(wrap(dst[cut]), wrap(x[cut]), wrap(p.w[cut])) for dst, x in zip(p.dst, p.x) for cut in cuts]

    def run(passes):
        for _ in range(passes):
            for dst, x, w in calls:
                form(dst, x, w)

    def answer():
        results = [(form(dst, x, w), dst) for dst, x, w in calls]
        return np.concatenate([dst if result is None else result for result, dst in results])

    return Runner(name, stopwatch(run), answer)


def jitted(formula, p):
    """Gives JAX its last answer back as a donated buffer, so that it allocates nothing."""
    call = jax.jit(lambda dst, x, w: formula(jnp, x, w), donate_argnums=0, keep_unused=True, compiler_options=XLA_OPTIONS)
    points, answers, w = [jnp.array(x) for x in p.x], [jnp.zeros_like(x) for x in p.x], jnp.array(p.w)

    def run(passes):
        for _ in range(passes):
            answers[:] = [call(dst, x, w).block_until_ready() for dst, x in zip(answers, points)]

    return Runner("JAX", stopwatch(run), lambda: np.concatenate(answers))


def inductor(formula, p):
    """torch.compile has no complex numbers, so it gets their parts."""
    torch.compiler.reset()
    if not np.iscomplexobj(p.x):
        return eager("PyTorch", torch.compile(lambda dst, x, w: dst.copy_(formula(torch, x, w))), p, p.n)
    call = torch.compile(lambda dst, x: dst.copy_(forms.shrink_rows(torch, x, 2)))
    return eager("PyTorch", lambda dst, x, w: call(dst.view(x.real.dtype), x.view(x.real.dtype)).view(x.dtype), p, p.n)


@functools.cache
def numba_passes(loop):
    @forms.jit
    def run(dst, x, w, passes):
        for _ in range(passes):
            for k in range(len(x)):
                loop(dst[k], x[k], w)

    return run


def numba(loop, p):
    run = functools.partial(numba_passes(loop), p.dst.view(p.real), p.x.view(p.real), p.w)
    return Runner("Numba", stopwatch(run), lambda: p.dst)


def c(name, function, p, real):
    function.argtypes = [ctypes.c_void_p] * 3 + [ctypes.c_size_t] * 3
    run = functools.partial(function, p.dst.ctypes.data, p.x.ctypes.data, p.w.ctypes.data, p.x[0].view(real).size, len(p.x))
    return Runner(name, stopwatch(run), lambda: p.dst)


def copies(build, p):
    loops = ctypes.CDLL(build / "loops.so")
    functions = [loops.copy_weighted] if p.operator.formula == "weighted" else [loops.copy_memcpy, loops.copy_loop]
    if p.operator.lengths:  # a batch moves as one long point
        p = SimpleNamespace(dst=p.dst, x=p.x.reshape(1, -1), w=p.w)
    return [c("copy", function, p, np.float64) for function in functions]


def peers(build, p):
    """Yields every form that a peer has for p."""
    formula = p.operator.formula
    array = forms.ARRAY.get(formula)
    blocks = [p.n, BLOCK] if p.operator.separable and p.n > BLOCK else [p.n]
    for name, table in forms.EAGER.items():
        if formula in table:
            yield from (eager(name, table[formula], p, block) for block in blocks)
    if array:
        yield eager("NumPy", lambda dst, x, w: array(np, x, w), p, blocks[-1])
        yield eager("PyTorch", lambda dst, x, w: array(torch, x, w), p, blocks[-1])
        if p.n > BLOCK:  # on less, its guards cost more than it saves
            yield inductor(array, p)
        yield jitted(array, p)
    if formula in forms.LOOPS:
        yield numba(forms.LOOPS[formula], p)
    for name, library in ("C", "loops.so"), ("AVX-512", "avx512.so"):
        if function := getattr(ctypes.CDLL(build / library), f"{formula}_{p.operator.dtype}", None):
            yield c(name, function, p, p.real)
    if formula == "variation":  # a second method in C
        yield c("C", ctypes.CDLL(build / "batches.so").variation, p, p.real)
