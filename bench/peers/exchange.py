"""A peer's side of askPeer in bench/peer_test.go, which runs a script as `SCRIPT FOLDER ARGUMENT...`."""

import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

FOLDER, ARGUMENTS = Path(sys.argv[1]), sys.argv[2:]
BUDGET = 0.3  # seconds, as for the Go benchmarks


def read(name: str, dtype: DTypeLike = np.float64) -> np.ndarray:
    return np.fromfile(FOLDER / name, dtype)


def measure(work: Callable[[], object]) -> float:
    """Returns the mean time of a call in seconds. A first call, which may compile, does not count."""
    work()
    calls, start = 0, time.perf_counter()
    while time.perf_counter() - start < BUDGET:
        work()
        calls += 1
    return (time.perf_counter() - start) / calls


def reply(seconds: float, answer: ArrayLike = ()) -> None:
    """Hands back the time and the answer. A complex number goes as its two parts."""
    values = np.ascontiguousarray(answer).ravel()
    parts = values.view(values.real.dtype)
    np.concatenate([[seconds], parts]).astype("<f8").tofile(FOLDER / "reply")
