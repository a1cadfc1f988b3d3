"""Compares prox with its peers, for `make bench-peers`, and rewrites the results in docs/comparison.md.

    main.py BUILD [PATTERN]

BUILD has the worker and the C libraries, and is named for their instructions. With a regular expression, this only prints
the rows that match it, such as 'soft.* 65536', 'batch' or a table's title, such as 'regression paths'.
"""

import json
import os
import platform
import re
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

# Every library and child process sizes its threads by these, so they come before the imports.
os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
os.environ["OMP_NUM_THREADS"] = "1"

import report
import timing
import versus
from work import BATCHES, OPERATORS, SIZES

HERE = Path(__file__).resolve().parent
AVX2_TABLES = ("Losses", "Exponential cones", "Regression paths")  # whose peers can all be held to AVX2
PACKAGES = ("NumPy", "Numba", "JAX", "optax", "torch", "SigPy", "PyWavelets", "SciPy", "scikit-learn", "scikit-image", "SCS")


def output(*command, **options):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, **options).stdout.strip()


def setting(build):
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    family = re.search(r"-march=\s*(\S*)", output("gcc", "-march=native", "-Q", "--help=target"))[1]
    return {
        "machine": f"{processor[1] if processor else platform.machine()} ({family}; {output(build / 'worker')})",
        "versions": {name.replace("torch", "PyTorch"): version(name) for name in PACKAGES}
        | {name: output("Rscript", "-e", f"cat(format(packageVersion('{name}')))") for name in ("glmnet", "grpreg")}
        | {"GCC": output("gcc", "-dumpfullversion")},
    }


def main(build, pattern=""):
    build = Path(build).resolve()
    results = {"operators": [], "batches": [], "tables": {}}

    def record(rows, row):
        rows.append(row)
        times = ", ".join(f"{name} {report.figure(t)}" for name, t in sorted(row["times"].items(), key=lambda item: item[1]))
        print(f"{row['title']} {row.get('n', '')}: {report.verdict(row)}\n    {times}", flush=True)

    for n in SIZES:
        for operator in OPERATORS:
            if re.search(pattern, f"{operator.title} {n}"):
                record(results["operators"], timing.measure(build, operator, n))
    for operator in BATCHES:
        for n in operator.lengths:
            if re.search(pattern, f"batch {operator.title} {n}"):
                record(results["batches"], timing.measure(build, operator, n))
    if not os.environ.get("PROX_DATA"):
        print("PROX_DATA does not name the folder of the public data sets, so their paths are left out.")
    for title, benchmark in versus.tables(build).items():
        if re.search(pattern, title.lower()) and (build.name != "avx2" or title in AVX2_TABLES):
            for row in versus.measure(build, benchmark):
                record(results["tables"].setdefault(title, []), row)
    if not any(results.values()):
        sys.exit(f"no row matches {pattern!r}")
    if not pattern:
        results |= setting(build)
        (build / "results.json").write_text(json.dumps(results, indent=1))
        (report.write_avx2 if build.name == "avx2" else report.write)(results, HERE.parent.parent / "docs")


if __name__ == "__main__":
    main(*sys.argv[1:])
