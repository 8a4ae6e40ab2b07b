#!/usr/bin/env python3
"""Draws the balancing chart: balancing_figures | scripts/chart.py > docs/images/balancing.svg"""

import json
import sys
from collections.abc import Iterator
from html import escape
from typing import Any

PANELS = {
    "even": "Even work",
    "ramped": "Ramped work",
    "spiky": "Spiky work",
    "throttled": "A device slows down",
    "contended": "Crowded memory bus",
}
LABELS, PANEL, BAR, TOP, ROW = 170, 150, 100, 84, 26
INK, FAINT, OURS, THEIRS = "#1f2328", "#59636e", "#0969da", "#afb8c1"


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x}" y="{y}" {style}>{escape(words)}</text>'


def box(x: float, y: float, width: float, height: float, fill: str) -> str:
    return f'<rect x="{x:.1f}" y="{y}" width="{width:.1f}" height="{height}" fill="{fill}"/>'


def policy_row(policy: dict[str, Any], y: int) -> Iterator[str]:
    ours = policy["policy"].startswith("Tandem")
    weight = 'font-weight="bold"' if ours else ""
    yield text(16, y + 12, policy["policy"], weight)
    for column, family in enumerate(PANELS):
        x = LABELS + column * PANEL
        figures = policy["efficiency"][family]
        yield box(x, y, BAR, 15, "#f0f2f4")
        yield box(x, y, BAR * figures["mean"], 15, OURS if ours else THEIRS)
        yield box(x + BAR * figures["p5"] - 1, y - 2, 2, 19, INK)
        yield text(x + BAR + 6, y + 12, f"{figures['mean']:.2f}", weight)
    yield text(LABELS + len(PANELS) * PANEL, y + 12, f"{policy['time_lost']:.1%}", weight)


def chart(study: dict[str, Any]) -> Iterator[str]:
    width = LABELS + len(PANELS) * PANEL + 76
    height = TOP + len(study["policies"]) * ROW + 8
    yield (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="12" fill="{INK}">'
    )
    yield box(0, 0, width, height, "#ffffff")
    title = f"Efficiency on {study['cases']:,} simulated machines of 2 to 16 devices"
    yield text(16, 26, title, 'font-size="16" font-weight="bold"')
    legend = "Ideal time over time taken, from 0 to 1. Bars are means; ticks, the 5th percentile."
    yield text(16, 45, legend, f'fill="{FAINT}"')
    for column, heading in enumerate([*PANELS.values(), "Time lost"]):
        yield text(LABELS + column * PANEL, TOP - 10, heading, f'fill="{FAINT}"')
    for row, policy in enumerate(study["policies"]):
        yield from policy_row(policy, TOP + row * ROW)
    yield "</svg>"


if __name__ == "__main__":
    try:
        print("\n".join(chart(json.load(sys.stdin))))
    except (ValueError, KeyError, TypeError) as error:
        sys.exit(f"chart.py: standard input is not the output of balancing_figures ({error})")
