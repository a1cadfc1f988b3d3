"""Times scikit-learn on one lasso path, with the arguments and the output of glmnet.R.

scikit-learn stops on the duality gap itself, so no threshold is searched for. It is tried with
and without the Gram matrix, and the time includes standardising, as glmnet's and prox's do.
FILE ends with prox's coefficients, point by point, and this fails if they are the worse by GAP.
"""

import sys
import time
import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import lasso_path

warnings.simplefilter("ignore", ConvergenceWarning)  # the gap is printed instead

n, p, points = map(int, sys.argv[2:5])
target = float(sys.argv[5])
x, y, strengths, from_prox = np.split(np.fromfile(sys.argv[1], "<f8"), np.cumsum([n * p, n, points]))
x, y = np.asfortranarray(x.reshape(n, p)), y - y.mean()
null = y @ y / (2 * n)


def standardised():
    z = x - x.mean(0)
    deviation = np.sqrt(np.einsum("ij,ij->j", z, z) / n)
    z /= np.where(deviation > 0, deviation, 1)
    return z


def fit(gram):
    z = standardised()
    products = dict(precompute=z.T @ z, Xy=z.T @ y) if gram else dict(precompute=False)
    # Its tolerance is a share of twice the null objective.
    return lasso_path(z, y, alphas=strengths, tol=target / 2, max_iter=100_000, check_input=False, **products)[1]


def primal_and_dual(beta):
    z = standardised()
    residual = y[:, None] - z @ beta
    theta = residual / np.maximum(abs(z.T @ residual).max(0) / strengths, n)
    return (residual**2).sum(0) / (2 * n) + strengths * abs(beta).sum(0), y @ theta - n / 2 * (theta**2).sum(0)


def measure(gram):
    times = []
    while sum(times) < 0.3:
        start = time.perf_counter()
        beta = fit(gram)
        times.append(time.perf_counter() - start)
    primal, dual = primal_and_dual(beta)
    excess = (primal_and_dual((from_prox.reshape(points, p) * x.std(0)).T)[0] - primal).max() / null
    if not excess <= target:
        sys.exit(f"prox's objective is above scikit-learn's by {excess:.3g} of the null objective")
    gap = (primal - dual).max() / null
    return gap > target, np.mean(times), gap


print(*min(map(measure, [False, True] if p < 2000 else [False]))[1:])
