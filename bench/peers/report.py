"""Writes the results between the markers of docs/performance.md, and draws their chart."""

import math
import textwrap

from matplotlib.figure import Figure

BEGIN, END = "<!-- begin: written by make bench-peers -->", "<!-- end: written by make bench-peers -->"
PEERS = ("NumPy", "Numba", "JAX", "PyTorch", "SigPy", "PyWavelets", "SciPy", "scikit-learn", "C")
BATCH_PEERS = ("NumPy", "JAX", "optax", "PyTorch", "SciPy", "C")
PATH_PEERS = ("glmnet", "scikit-learn")
LOOPS = ("C", "Numba")  # in which a user writes the loop
LIMITS = ("AVX-512", "copy")
TIE = 1.1  # ratios closer to 1 than this change sides between runs
GAP = 1e-6  # pathGap in bench/regress_test.go
COLOURS = {"win": "#0072b2", "tie": "#707070", "loss": "#d55e00"}


def figure(value):
    """Two significant digits, and all those before the point."""
    return f"{value:,.{max(0, 1 - math.floor(math.log10(value)))}f}"


def against_best(row, without=()):
    """Returns the outcome for prox, the best peer's time over prox's, and that peer."""
    times = row["times"]
    peers = [name for name in times if name in PEERS + BATCH_PEERS + PATH_PEERS]
    best = min([name for name in peers if name not in without] or peers, key=times.get)
    ratio = times[best] / times["prox"]
    return "win" if ratio >= TIE else "tie" if ratio > 1 / TIE else "loss", ratio, best


def verdict(row, without=()):
    outcome, ratio, best = against_best(row, without)
    return f"{outcome}, {figure(ratio)}× {best}"


def cell(row, name):
    if name not in row["times"]:
        return ""
    gap = row.get("gaps", {}).get(name, 0)
    return figure(row["times"][name]) + (f" (gap {gap:.0e})" if gap > GAP else "")


def table(heading, rows, comparisons, names):
    lines = [[heading, *comparisons, *names], ["---"] * (1 + len(comparisons)) + ["--:"] * len(names)]
    for row in rows:
        verdicts = [verdict(row, without) for without in comparisons.values()]
        lines.append([row["title"], *verdicts, *(cell(row, name) for name in names)])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def draw(axes, title, rows):
    for y, row in enumerate(rows):
        outcome, ratio, _ = against_best(row)
        axes.barh(y, ratio - 1, left=1, height=0.7, color=COLOURS[outcome])
        axes.plot(against_best(row, LOOPS)[1], y, "ko", markersize=4, label=f"without {' and '.join(LOOPS)}")
        axes.annotate(verdict(row), (1.02, y), xycoords=("axes fraction", "data"), va="center", color=COLOURS[outcome])
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}×")
    axes.set_yticks(range(len(rows)), [row["title"] for row in rows])
    axes.set_title(title)
    axes.spines[["top", "right"]].set_visible(False)


def chart(panels, file):
    picture = Figure(figsize=(12, 12), layout="constrained")
    grid = picture.subplot_mosaic([[0, 3], [1, 3], [2, 4]], sharex=True)
    for place, (title, rows) in enumerate(panels.items()):
        axes = grid[place]
        draw(axes, title, rows)
        axes.set_ylim(max(len(rows), 13) - 0.4, -0.6)
        axes.tick_params(labelbottom=True)
    picture.legend(handles=grid[0].lines[:1], loc="outside upper right", frameon=False)
    picture.suptitle("Speed of prox over that of the best peer, on one core")
    picture.savefig(file, dpi=100, metadata={"Software": None})


def write(results, docs):
    page = docs / "performance.md"
    before, begin, rest = page.read_text().partition(BEGIN)
    _, end, after = rest.partition(END)
    if not (begin and end):
        raise SystemExit(f"{page} needs the lines {BEGIN} and {END}")

    panels = {}
    for row in results["operators"]:
        panels.setdefault(f"n = {row['n']:,}", []).append(row)
    batches = [row | {"title": f"{row['title']}, length {row['n']}"} for row in results["batches"]]
    outcomes = [against_best(row)[:2] for row in results["operators"] + batches + results["paths"]]
    wins, ties, losses = (sum(outcome == kind for outcome, _ in outcomes) for kind in COLOURS)
    versions = ", ".join(f"{name} {version}" for name, version in results["versions"].items())
    summary = (
        f"Against the best peer of each row, prox wins {wins} ({sum(ratio >= 2 for _, ratio in outcomes)} by 2× or more), "
        f"ties {ties} and loses {losses}. Measured on one core of {results['machine']}, with {versions}."
    )
    parts = [textwrap.fill(summary, 120), "![Speed of prox over that of the best peer](images/peers.png)"]
    overall = {"Against the best peer": ()}
    both = overall | {f"Without {' and '.join(LOOPS)}": LOOPS}
    for title, rows in panels.items():
        parts += [f"### {title}, in ns per element", table("Operator", rows, both, ("prox", *PEERS, *LIMITS))]
    parts += ["### Batches, in ns per element", table("Operator", batches, overall | {"Without C": LOOPS}, ("prox", *BATCH_PEERS, "copy"))]
    parts += ["### Lasso paths, in ms", table("Data", results["paths"], overall, ("prox", *PATH_PEERS))]

    (docs / "images").mkdir(exist_ok=True)
    chart(panels | {"batches": batches, "lasso paths": results["paths"]}, docs / "images" / "peers.png")
    page.write_text("\n\n".join([before + BEGIN, *parts, END + after]))
