"""The work that prox and every peer is given. worker/main.go and loops.h have the same parameters."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

SIZES = (1 << 10, 1 << 16, 1 << 24)
# An operator that branches gets as many different short points as make up this many
# elements, because a branch predictor learns a single one by heart.
POOL = 1 << 16

T = 0.5  # the step
P = 0.7
GAMMA = 3.0  # of MCP, whose lambda is 1
GROUP = 8
PERIOD, STEP = 4096, 100  # the lengths of a wave and of a step, in the signals for total variation
JUMP = (2 * T * (1 - P)) ** (1 / (2 - P))  # the least nonzero modulus of an lp prox
TAU = JUMP * (2 - P) / (2 * (1 - P))  # its threshold


@dataclass(frozen=True)
class Operator:
    title: str
    formula: str
    dtype: str = "float64"
    # Whether elements, or short groups, are independent. The others branch on the data and sum up to n terms.
    separable: bool = True
    # If not empty, the operator takes batches of points of these lengths in one call.
    lengths: tuple[int, ...] = ()
    # Makes the input from standard normal noise and each element's index.
    signal: Callable[[np.ndarray, np.ndarray], np.ndarray] | None = None


def wave(i):
    return np.sin(i * (2 * np.pi / PERIOD))


def steps(noise, i):
    return noise.ravel()[i // STEP] + noise / 4


OPERATORS = (
    Operator("soft threshold", "soft"),
    Operator("soft threshold, float32", "soft", "float32"),
    Operator("weighted soft threshold", "weighted"),
    Operator("radial shrink, complex128", "radial", "complex128"),
    Operator("radial shrink, complex64", "radial", "complex64"),
    Operator("ℓp, p = 0.7", "lp"),
    Operator("hard threshold", "hard"),
    Operator("MCP", "mcp"),
    Operator("group norm, groups of 8", "group"),
    Operator("ℓ1 ball, radius n/10", "l1ball", separable=False),
    Operator("top k, k = n/10", "topk", separable=False),
    Operator("isotonic regression", "isotonic", separable=False),
    Operator("SLOPE", "slope", separable=False),
    Operator("total variation, noise", "variation", separable=False),
    Operator("total variation, smooth", "variation", separable=False, signal=lambda noise, i: wave(i)),
    Operator("total variation, smooth with noise", "variation", separable=False, signal=lambda noise, i: wave(i) + noise / 100),
    Operator("total variation, steps", "variation", separable=False, signal=steps),
)


BATCHES = tuple(
    Operator(title, formula, separable=False, lengths=(10, 64) if formula == "topk" else (3, 10, 64))
    for title, formula in (
        ("simplex", "simplex"), ("ℓ1 ball", "l1ball"), ("ℓ2 norm", "l2"), ("second-order cone", "cone"),
        ("top k", "topk"), ("isotonic regression", "isotonic"), ("SLOPE", "slope"), ("total variation", "variation"),
    )
)


def aligned(values):
    """Copies values to the start of a page, where Go puts a long slice."""
    raw = np.empty(values.nbytes + 4096, np.uint8)
    copy = raw[-raw.ctypes.data % 4096 :][: values.nbytes].view(values.dtype).reshape(values.shape)
    copy[...] = values
    return copy


class Problem:
    """An operator at one size: x has a point in each row, and dst takes the answers."""

    def __init__(self, operator, n):
        self.operator, self.n = operator, n
        self.real = np.finfo(operator.dtype).dtype.type
        parts = np.dtype(operator.dtype).itemsize // self.real().itemsize
        points = 1 if operator.separable else max(POOL // n, 1)
        x = np.random.default_rng(1).standard_normal((points, n * parts), self.real)
        if operator.formula == "isotonic" and not operator.lengths:
            x += np.linspace(0, 10, n)
        if operator.signal:
            x = operator.signal(x, np.arange(x.size).reshape(x.shape))
        self.x = aligned(x.view(operator.dtype))
        self.dst = aligned(self.x)
        self.w = aligned(np.linspace(3, 0.2, n))
        self.tolerance = (16 * np.finfo(self.real).eps if operator.separable else 1e-10) * np.abs(x).max()
