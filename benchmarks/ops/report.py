"""Prints and draws the figures of run.py. As a command, it does so again from its JSON files."""

from __future__ import annotations

import argparse
import json
from pathlib import Path
from typing import Any, Dict

Row = Run = Dict[str, Any]

DEVICE_NAMES = {"cuda": "GPU", "cpu": "CPU"}
MILLION_GOAL_SECONDS, MILLION_GOAL_BYTES = 10e-3, 200e6  # on a GPU
COLORS = {"nms": "#2f6fb0", "multiclass_nms": "#3a9a8f", "topk": "#d98a2b", "argsort": "#8a6bb1"}


def number(value: float) -> str:
    """Three significant digits, with no exponent."""
    return f"{value:,.{0 if value >= 99.95 else 1 if value >= 9.995 else 2}f}"


def duration(seconds: float) -> str:
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{number(seconds * scale)} {unit}"


def speed_up(row: Row) -> float:
    return min(row["peer_seconds"].values()) / row["seconds"]


def table_cells(row: Row) -> list[str]:
    work = f"`{row['operator']}`, {row['size']}"
    if "fault" in row:
        return [work, f"**WRONG**: {row['fault']}", "", "", ""]
    if not row["peer_seconds"]:
        return [work, duration(row["seconds"]), "", "", ""]
    peers = sorted(row["peer_seconds"].items(), key=lambda peer: peer[1])
    goal = row["goal"]
    return [
        work,
        duration(row["seconds"]),
        ", ".join(f"{name} {duration(seconds)}" for name, seconds in peers),
        number(speed_up(row)),
        "" if goal is None else f"{goal}" if speed_up(row) >= goal else f"{goal}, **missed**",
    ]


def scaling(run: Run) -> list[str]:
    """What the table does not show of a million boxes."""
    timed = {row["size"]: row for row in run["rows"] if "seconds" in row}
    tenth, million = timed.get("100,000 clustered"), timed.get("1,000,000 clustered")
    notes = []
    if tenth and million:
        growth = number(million["seconds"] / tenth["seconds"])
        notes.append(f"From 100,000 boxes to a million, the time grows {growth} times.")
    if million and "bytes" in million:
        is_met = million["seconds"] < MILLION_GOAL_SECONDS and million["bytes"] < MILLION_GOAL_BYTES
        notes.append(
            f"A million take {duration(million['seconds'])} and {number(million['bytes'] / 1e6)} MB"
            f" (goal: {MILLION_GOAL_SECONDS * 1e3:g} ms and {MILLION_GOAL_BYTES / 1e6:g} MB"
            f"{'' if is_met else ', **missed**'})."
        )
    return [*notes, ""] if notes else []


def title(run: Run) -> str:
    return f"{DEVICE_NAMES[run['device']]}: {run['hardware']}"


def header(run: Run) -> str:
    columns = "| Work | graphrt | Peers | Times faster | Goal |\n|---|--:|---|--:|--:|"
    return f"### {title(run)}\n\n{columns}"


def line(row: Row) -> str:
    return f"| {' | '.join(table_cells(row))} |"


def footer(run: Run) -> str:
    versions = ", ".join(f"{name} {version}" for name, version in run["versions"].items())
    return "\n".join(["", *scaling(run), f"Peers: {versions}.", ""])


def plot(runs: list[Run], path: Path) -> None:
    """Draws a panel for each device, with a bar for each row that has a peer."""
    import matplotlib
    from matplotlib.figure import Figure

    panels = [[row for row in run["rows"] if row.get("peer_seconds")] for run in runs]
    heights = [len(rows) + 1 for rows in panels]
    ratios = [1, *(speed_up(row) for rows in panels for row in rows)]
    with matplotlib.rc_context({"font.size": 9, "svg.fonttype": "none", "svg.hashsalt": ""}):
        figure = Figure((7.5, 0.2 * sum(heights) + 1), layout="constrained")
        grid = figure.subplots(len(runs), sharex=True, squeeze=False, height_ratios=heights)
        for axes, run, rows in zip(grid[:, 0], runs, panels):
            places = range(len(rows))
            colors = [COLORS[row["operator"]] for row in rows]
            axes.barh(places, [speed_up(row) - 1 for row in rows], left=1, color=colors)
            for place, row in enumerate(rows):
                label = f"{number(speed_up(row))}x  ({duration(row['seconds'])})"
                axes.text(max(speed_up(row), 1) * 1.06, place, label, va="center", size=8)
            axes.set_yticks(places, [f"{row['operator']}, {row['size']}" for row in rows])
            axes.set(xscale="log", xlim=(min(ratios) / 1.2, max(ratios) * 8))
            axes.set_ylim(len(rows) - 0.4, -0.6)
            axes.set_title(title(run), loc="left", size=9)
            axes.axvline(1, color="black", linewidth=0.8)
            axes.xaxis.set_major_formatter("{x:,g}x")
            axes.tick_params(axis="y", length=0)
            axes.spines[["top", "right", "left"]].set_visible(False)
        grid[-1, 0].set_xlabel("Times faster than the best peer (and graphrt's time for a call)")
        figure.savefig(path, dpi=110, metadata={"Date": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--plot", type=Path, help="where to draw the figures, as .svg or .png")
    options = parser.parse_args()
    runs = [run for file in options.files for run in json.loads(file.read_text())]
    for run in runs:
        print(header(run), *map(line, run["rows"]), footer(run), sep="\n")
    if options.plot:
        plot(runs, options.plot)


if __name__ == "__main__":
    main()
