"""Writes the results between the markers of docs/comparison.md and docs/performance.md, and draws their chart."""

import math
import textwrap

from matplotlib.figure import Figure
from versus import Row

PEERS = ("NumPy", "Numba", "JAX", "PyTorch", "SigPy", "PyWavelets", "SciPy", "scikit-learn", "C")
BATCH_PEERS = ("NumPy", "JAX", "optax", "PyTorch", "SciPy", "C")
LOOPS = ("C", "Numba")  # in which a user writes the loop
LIMITS = ("AVX-512", "copy")
NOT_PEERS = ("prox", "prototype", *LIMITS)
TIE = 1.1  # ratios closer to 1 than this change sides between runs
GAP = 1e-8  # pathAccuracy in bench/paths_test.go
TOTAL = "Against the best peer of each row, prox wins {} ({} by 2× or more), ties {} and loses {}."
COLOURS = {"win": "#0072b2", "tie": "#707070", "loss": "#d55e00"}


def figure(value):
    """Two significant digits, and all those before the point."""
    return f"{value:,.{max(0, 1 - math.floor(math.log10(value)))}f}"


def against_best(row, without=()):
    """Returns the outcome for prox, the best peer's time over prox's, and that peer."""
    times = row["times"]
    peers = [name for name in times if name not in NOT_PEERS] or ["prototype"]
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


def in_milliseconds(row):
    return row | {"times": {name: ns / 1e6 for name, ns in row["times"].items()}}


def tally(rows):
    """Returns the numbers of wins, of wins by 2× or more, of ties and of losses."""
    outcomes = [against_best(row)[:2] for row in rows]
    wins, ties, losses = (sum(outcome == kind for outcome, _ in outcomes) for kind in COLOURS)
    return wins, sum(ratio >= 2 for _, ratio in outcomes), ties, losses


def overview(panels):
    """Returns a table with a line for each panel, which names its worst row."""
    lines = ["| Work | Wins | By 2× or more | Ties | Losses | Worst row |", "| --- | --: | --: | --: | --: | --- |"]
    for title, rows in panels.items():
        worst = min(rows, key=lambda row: against_best(row)[1])
        lines.append(f"| {title} | {' | '.join(map(str, tally(rows)))} | {worst['title']}: {verdict(worst)} |")
    return "\n".join(lines)


def chart(panels, file):
    """Draws a line for each panel, with a dot for each of its rows."""
    picture = Figure(figsize=(9, 1.2 + 0.35 * len(panels)), layout="constrained")
    axes = picture.subplots()
    for y, rows in enumerate(panels.values()):
        for outcome, ratio, _ in map(against_best, rows):
            axes.plot(ratio, y, "o", color=COLOURS[outcome], alpha=0.6)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}×")
    axes.set_yticks(range(len(panels)), panels)
    axes.invert_yaxis()
    axes.set_title("Speed of prox over that of the best peer, on one core")
    axes.spines[["top", "right"]].set_visible(False)
    picture.savefig(file, dpi=100, metadata={"Software": None})


def replace(page, parts, command="make bench-peers"):
    first, last = (f"<!-- {edge}: written by {command} -->" for edge in ("begin", "end"))
    before, begin, rest = page.read_text().partition(first)
    _, end, after = rest.partition(last)
    if not (begin and end):
        raise SystemExit(f"{page} needs the lines {first} and {last}")
    page.write_text("\n\n".join([before + first, *parts, last + after]))


def contenders(rows: list[Row]) -> list[str]:
    return list(dict.fromkeys(["prox", *(name for row in rows for name in row["times"])]))


def write_avx2(results, docs):
    """Gives only the ratios of the operators, with a line for each, and then the regression paths."""
    cells, paths = {}, results["tables"].pop("Regression paths")
    for row in results["operators"]:
        cells.setdefault(row["title"], []).append(verdict(row))
    for row in results["batches"]:
        cells.setdefault(f"batches: {row['title']}", []).append(f"{row['n']}: {verdict(row)}")
    others = sum(results["tables"].values(), [])
    cells |= {row["title"]: ["", verdict(row)] for row in others}
    sizes = sorted({row["n"] for row in results["operators"]})
    lines = [["Work", *(f"n = {n:,}" for n in sizes)], ["---"] * (1 + len(sizes))]
    lines += [[title, *found, *[""] * (len(sizes) - len(found))] for title, found in cells.items()]
    total = TOTAL.format(*tally(results["operators"] + results["batches"] + others + paths))
    parts = [f"Measured on one core of {results['machine']}.\n{total}", "\n".join(f"| {' | '.join(line)} |" for line in lines)]
    parts.append(table("Regression path, in ms", map(in_milliseconds, paths), {"Against the best peer": ()}, contenders(paths)))
    replace(docs / "comparison.md", parts, "make bench-peers ISA=avx2")


def write(results, docs):
    overall = {"Against the best peer": ()}
    panels, parts = {}, []
    for n in sorted({row["n"] for row in results["operators"]}):
        title, rows = f"Operators, n = {n:,}", [row for row in results["operators"] if row["n"] == n]
        both = overall | {f"Without {' and '.join(LOOPS)}": LOOPS}
        panels[title] = rows
        parts += [f"## {title}, in ns per element", table("Operator", rows, both, ("prox", *PEERS, *LIMITS))]
    panels["Batches"] = rows = [row | {"title": f"{row['title']}, length {row['n']}"} for row in results["batches"]]
    parts += ["## Batches, in ns per element", table("Operator", rows, overall | {"Without C": LOOPS}, ("prox", *BATCH_PEERS, "copy"))]
    for title, rows in results["tables"].items():
        panels[title] = rows
        parts += [f"## {title}, in ms", table("Work", map(in_milliseconds, rows), overall, contenders(rows))]

    versions = ", ".join(f"{name} {version}" for name, version in results["versions"].items())
    replace(docs / "comparison.md", [textwrap.fill(f"Measured on one core of {results['machine']}, with {versions}.", 120), *parts])
    picture = "![Speed of prox over that of the best peer](images/peers.png)"
    replace(docs / "performance.md", [TOTAL.format(*tally(sum(panels.values(), []))), picture, overview(panels)])
    chart(panels, docs / "images" / "peers.png")
