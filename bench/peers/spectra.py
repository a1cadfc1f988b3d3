"""The peers of BenchmarkVersusSmallMatrices and BenchmarkVersusLargeMatrices.

The arguments are the peer, the prox, the element type, the rows, the columns and the step.
"""

import ctypes
import functools
import importlib
import subprocess
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

import exchange
import numpy as np

# A NumPy array or a PyTorch tensor, which the two proxes treat alike.
Matrices = Any


def nuclear(library: ModuleType, a: Matrices, step: float) -> Matrices:
    u, s, vh = library.linalg.svd(a, full_matrices=False)
    kept = int((s > step).sum(-1).max())
    return (u[..., :kept] * (s[..., None, :kept] - step).clip(0)) @ vh[..., :kept, :]


def psd(library: ModuleType, a: Matrices, _: float) -> Matrices:
    w, v = library.linalg.eigh(a)
    dropped = int((w <= 0).sum(-1).min())
    v = v[..., dropped:]
    return (v * w[..., None, dropped:].clip(0)) @ v.conj().swapaxes(-1, -2)


def prototype(a: np.ndarray) -> Callable[[], Matrices]:
    source, library = Path(__file__).with_name("jacobi.c"), exchange.FOLDER / "jacobi.so"
    flags = ["-O3", "-march=native", "-fno-math-errno", "-fno-trapping-math", "-shared", "-fPIC"]
    subprocess.run(["gcc", *flags, "-o", library, source, "-lm"], check=True)
    kernel = ctypes.CDLL(str(library)).nuclear_lanes
    kernel.argtypes = [ctypes.c_void_p] * 2 + [ctypes.c_int] * 2
    # It reads and writes a little past the last matrix, and is quickest on aligned memory.
    room = [np.zeros(a.size + 24) for _ in range(2)]
    dst, x = (r[-r.ctypes.data % 64 // 8 :][: a.size] for r in room)
    x[:] = a.ravel()

    def work() -> Matrices:
        kernel(dst.ctypes.data, x.ctypes.data, a[0].size, len(a))
        return dst

    return work


def main() -> None:
    peer, name, dtype, rows, columns, step = exchange.ARGUMENTS
    a = exchange.read("x", dtype).reshape(-1, int(rows), int(columns))
    if peer == "prototype":
        work = prototype(a)
    else:
        library = importlib.import_module({"NumPy": "numpy", "PyTorch": "torch"}[peer])
        work = functools.partial({"nuclear": nuclear, "PSD": psd}[name], library, library.asarray(a), float(step))
    exchange.reply(exchange.measure(work), np.asarray(work()))


if __name__ == "__main__":
    main()
