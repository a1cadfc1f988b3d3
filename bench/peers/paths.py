"""Times scikit-learn on one Gaussian path, with the arguments and the answer of paths.R.

It is tried with and without the Gram matrix. The time includes standardising, as the others' do.
"""

import time
import warnings
from typing import Any

import numpy as np
from exchange import ARGUMENTS, BUDGET, FOLDER, measure, read, reply
from scipy.sparse import csc_array
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import enet_path

warnings.simplefilter("ignore", ConvergenceWarning)  # the excess is reported instead

n, p = map(int, ARGUMENTS[2:4])
alpha, lower, _, _, accuracy = map(float, ARGUMENTS[4:])
sparse = (FOLDER / "start").exists()
x: Any = (
    csc_array((read("x"), read("row").astype(np.int32), read("start").astype(np.int32)), (n, p))
    if sparse
    else np.asfortranarray(read("x").reshape(n, p))
)
y = read("y").reshape(-1, n).T
y = np.asfortranarray((y - y.mean(0)).squeeze())
strengths, optimum = read("strengths"), read("optimum")


def standardised() -> tuple[Any, np.ndarray]:
    """Returns the scaled columns, and the means that they keep."""
    mean = x.mean(0)
    if sparse:
        deviation = np.sqrt((x * x).mean(0) - mean**2)
        return csc_array((x.data / np.repeat(deviation, np.diff(x.indptr)), x.indices, x.indptr), x.shape), mean / deviation
    z = x - mean
    deviation = np.sqrt(np.einsum("ij,ij->j", z, z) / n)
    z /= np.where(deviation > 0, deviation, 1)
    return z, np.zeros(p)


def fit(gram: bool, tolerance: float) -> np.ndarray:
    z, means = standardised()
    options: dict[str, object] = dict(precompute=z.T @ z, Xy=z.T @ y) if gram else dict(precompute=False)
    if sparse:
        options |= dict(X_offset=means, X_scale=np.ones(p))
    options |= dict(tol=tolerance, max_iter=100_000, check_input=False)
    path = enet_path(z, y, l1_ratio=alpha, alphas=strengths, positive=lower == 0, **options)
    return np.reshape(path[1], (-1, p, len(strengths)))


def objective(beta: np.ndarray) -> np.ndarray:
    z, means = standardised()
    loss = sum(((v[:, None] - z @ b + means @ b) ** 2).mean(0) / 2 for v, b in zip(y.reshape(n, -1).T, beta, strict=True))
    squares = (beta**2).sum(0)
    return np.asarray(loss + strengths * (alpha * np.sqrt(squares) + (1 - alpha) / 2 * squares).sum(0))


def race(gram: bool) -> tuple[bool, float, float, float]:
    for tolerance in 10.0 ** -np.arange(4, 11):
        start = time.perf_counter()
        beta = fit(gram, tolerance)
        seconds = time.perf_counter() - start
        excess = objective(beta) / optimum - 1
        if excess.max() <= accuracy:
            break
    if seconds < BUDGET:
        seconds = measure(lambda: fit(gram, tolerance))
    return excess.max() > accuracy, seconds, excess.max(), excess.min()


_, best, *extremes = min(map(race, [False, True] if p < 2000 and y.ndim == 1 and not sparse else [False]))
reply(best, extremes)
