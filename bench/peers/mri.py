"""SigPy's side of BenchmarkVersusMRI. Its arguments are the penalty, the side, the strength and the objective to reach."""

import numpy as np
import pywt
import sigpy as sp
from exchange import ARGUMENTS, measure, read, reply

PENALTY, SIDE, STRENGTH, TARGET = ARGUMENTS[0], int(ARGUMENTS[1]), float(ARGUMENTS[2]), float(ARGUMENTS[3])
SHAPE, LEVELS, MOST = (SIDE, SIDE), 4, 3000
SLICES = pywt.coeffs_to_array(pywt.wavedecn(np.zeros(SHAPE), "db4", "periodization", LEVELS))[1]


class Wavelet(sp.linop.Linop):
    """SigPy's own wavelet operator pads with zeros. This is the periodic one, on the same library."""

    def __init__(self, inverse: bool = False) -> None:
        super().__init__(SHAPE, SHAPE)
        self.inverse = inverse

    def _apply(self, x: np.ndarray) -> np.ndarray:
        if self.inverse:
            return pywt.waverecn(pywt.array_to_coeffs(x, SLICES), "db4", "periodization")
        return pywt.coeffs_to_array(pywt.wavedecn(x, "db4", "periodization", LEVELS))[0]

    def _adjoint_linop(self) -> "Wavelet":
        return Wavelet(not self.inverse)


mask, y = read("mask", np.complex64).reshape(SHAPE), read("y", np.complex64).reshape(SHAPE)
scanner = sp.linop.Multiply(SHAPE, mask) * sp.linop.FFT(SHAPE, center=False)
if PENALTY == "wavelet":
    sparsifier = Wavelet()
    options = {"proxg": sp.prox.UnitaryTransform(sp.prox.L1Reg(SHAPE, STRENGTH), sparsifier), "alpha": 1}
else:
    inside = np.ones((2, *SHAPE), np.float32)  # drops the differences that wrap around
    inside[0, 0, :] = inside[1, :, 0] = 0
    sparsifier = sp.linop.Multiply(inside.shape, inside) * sp.linop.FiniteDifference(SHAPE)
    options = {"proxg": sp.prox.L1Reg(inside.shape, STRENGTH), "G": sparsifier}


def solver(iterations: int) -> sp.app.LinearLeastSquares:
    return sp.app.LinearLeastSquares(scanner, y, x=scanner.H(y), max_iter=iterations, show_pbar=False, **options)


def objective(x: np.ndarray) -> float:
    misfit, size = np.abs(scanner(x) - y), np.abs(sparsifier(x))
    return float(np.sum(misfit**2, dtype=np.float64) / 2 + STRENGTH * np.sum(size, dtype=np.float64))


np.random.seed(1)  # of the power method
trial = solver(MOST)
while not trial.alg.done() and (trial.alg.iter % (1 + trial.alg.iter // 50) or objective(trial.x) > TARGET):
    trial.alg.update()
reply(measure(lambda: solver(trial.alg.iter).run()), np.append(trial.x, trial.alg.iter).astype(np.complex128))
