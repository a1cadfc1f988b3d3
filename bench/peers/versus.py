"""Runs the Go benchmarks named BenchmarkVersus…, each of which is a table of the comparison."""

import os
import re
import subprocess
import sys
from pathlib import Path
from typing import TypedDict

PREFIX = "BenchmarkVersus"


class Row(TypedDict):
    title: str
    times: dict[str, float]  # of a call, in nanoseconds
    gaps: dict[str, float]  # the distance from the optimum, where a benchmark reports it


def benchmarks(build: Path, *flags: str) -> str:
    environment = os.environ | {"PROX_RSCRIPT": "Rscript", "PROX_PYTHON": sys.executable}
    folder = Path(__file__).resolve().parent.parent
    done = subprocess.run([build / "bench.test", *flags], cwd=folder, env=environment, stdout=subprocess.PIPE, text=True)
    if done.returncode:
        sys.exit(done.stdout)
    return done.stdout


def tables(build: Path) -> dict[str, str]:
    """Maps each table's title, such as "Small matrices", to its benchmark."""
    names = benchmarks(build, f"-test.list=^{PREFIX}").split()
    return {re.sub("(?<=[a-z])[A-Z]", lambda start: " " + start[0].lower(), name.removeprefix(PREFIX)): name for name in names}


def measure(build: Path, benchmark: str) -> list[Row]:
    printed = benchmarks(build, "-test.run=^$", f"-test.bench=^{benchmark}$", "-test.benchtime=0.3s")
    rows: dict[str, Row] = {}
    for title, name, figures in re.findall(r"row=(\S+)/impl=(\S+)\s+\d+\s+(.*)", printed):
        row = rows.setdefault(title, Row(title=title.replace("_", " "), times={}, gaps={}))
        metrics = {unit: float(value) for value, unit in re.findall(r"(\S+) (\S+)", figures)}
        name = name.replace("_", " ")
        row["times"][name], row["gaps"][name] = metrics["ns/op"], metrics.get("gap-ppm", 0) / 1e6
    return list(rows.values())
