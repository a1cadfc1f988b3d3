"""The peers of BenchmarkVersusProducts and BenchmarkVersusLeastSquares.

The arguments are the peer, the work, the element type and the columns.
"""

import importlib
from collections.abc import Callable
from types import ModuleType
from typing import Any

import exchange

# A NumPy array or a PyTorch tensor.
Matrix = Any


def product(library: ModuleType, a: Matrix, x: Matrix) -> Callable[[], Matrix]:
    z = a @ x
    return lambda: library.matmul(a, x, out=z)


def gram(library: ModuleType, a: Matrix, _: Matrix) -> Callable[[], Matrix]:
    """NumPy sees that the operands are one matrix, and calls syrk."""
    return product(library, a.T, a)


def prox(library: ModuleType, a: Matrix, x: Matrix) -> Callable[[], Matrix]:
    """The prox of least squares with a right side of ones, from an SVD that serves every step."""
    u, s, vh = library.linalg.svd(a, full_matrices=False)
    squares, pull, step = s * s, s * u.sum(0), 0.01

    def work() -> Matrix:
        change = (pull - squares * (x @ vh.T)) * (step / (1 + step * squares))
        return x + change @ vh

    return work


def main() -> None:
    peer, name, dtype, columns = exchange.ARGUMENTS
    library = importlib.import_module({"NumPy": "numpy", "PyTorch": "torch"}[peer])
    a, x = (library.asarray(exchange.read(array, dtype).reshape(-1, int(columns))) for array in "ax")
    work = {"product": product, "gram": gram, "prox": prox}[name](library, a, x)
    exchange.reply(exchange.measure(work), work())


if __name__ == "__main__":
    main()
