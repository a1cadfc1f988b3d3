"""Checks and times the operators."""

import numpy as np

import batches
import runners
from work import Problem

ROUNDS = 15
BATCH_NS = 2e6  # long enough to warm the caches again after another runner
BUDGET_NS = 2e8  # a runner that has had this much, and two rounds, stops


def check(contenders, p):
    """Fails unless every answer is that of the first contender. This also compiles and warms each."""
    want = None
    for runner in contenders:
        p.dst.fill(np.nan)
        runner.time(1)
        got = runner.answer().ravel()
        if want is None:
            want = got.copy()
        error = np.abs(got - want).max()
        if not error <= p.tolerance:
            raise SystemExit(
                f"{p.operator.title}, n = {p.n}: the answer of {runner.name} is {error:.3g} "
                f"from that of {contenders[0].name}, want at most {p.tolerance:.3g}"
            )


def race(contenders, p):
    """Returns each name's least time per element. They take turns, so that noise falls on all alike."""
    samples = [[] for _ in contenders]  # of (nanoseconds, passes)
    for _ in range(ROUNDS):
        for runner, past in zip(contenders, samples):
            if len(past) < 2 or sum(ns for ns, _ in past) < BUDGET_NS:
                passes = 1 + int(BATCH_NS * past[-1][1] / past[-1][0]) if past else 1
                past.append((runner.time(passes), passes))
    best = {}
    for runner, past in zip(contenders, samples):
        least = min(ns / passes for ns, passes in past) / p.x.size
        best[runner.name] = min(least, best.get(runner.name, least))
    return best


def measure(build, operator, n):
    p = Problem(operator, n)
    with runners.start_worker(build, p) as worker:
        contenders = [*(batches if operator.lengths else runners).peers(build, p), runners.prox(worker, p)]
        check(contenders, p)
        return {"title": operator.title, "n": n, "times": race(contenders + runners.copies(build, p), p)}
