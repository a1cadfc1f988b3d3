"""Writes scikit-learn's answers on peers.csv to scikit.txt, for TestMigration. Run it in this folder."""

from pathlib import Path

import numpy as np
import sklearn
from sklearn import linear_model as lm

data = np.loadtxt("peers.csv", delimiter=",")
x, (y, binary, count, classes, _, w) = data[:, :4], data[:, 4:].T
TOL, STEPS = 1e-12, 1_000_000
models = {
    "Lasso": lm.Lasso(0.04, tol=TOL).fit(x, y, sample_weight=w),
    "positive": lm.Lasso(0.04, positive=True, tol=TOL).fit(x, y),
    "ElasticNet": lm.ElasticNet(0.04, l1_ratio=0.3, tol=TOL).fit(x, y),
    "Ridge": lm.Ridge(4).fit(x, y, sample_weight=w),
    "MultiTaskLasso": lm.MultiTaskLasso(0.04, tol=TOL).fit(x, np.c_[y, count]),
    "Logistic": lm.LogisticRegression(C=0.5, l1_ratio=0.3, solver="saga", tol=TOL, max_iter=STEPS).fit(x, binary),
    "Softmax": lm.LogisticRegression(C=0.5, solver="newton-cg", tol=TOL).fit(x, classes),
    "Poisson": lm.PoissonRegressor(alpha=0.04, solver="newton-cholesky", tol=TOL).fit(x, count),
    "Gamma": lm.GammaRegressor(alpha=0.04, solver="newton-cholesky", tol=TOL).fit(x, w),
}
lines = ["version " + sklearn.__version__.replace(".", " ")]
for name, model in models.items():
    lines.append(" ".join([name, *(f"{v:.10g}" for v in np.r_[model.intercept_, model.coef_.ravel()])]))
Path("scikit.txt").write_text("\n".join(lines) + "\n")
