"""What a run found, as JSON and as one table ranked by the worst gap."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any

from contest import Outcome
from targets import Gap, duration, gaps_in
from workers import PEERS


@dataclass
class Results:
    devices: list[dict[str, Any]]
    absent: dict[str, str] = field(default_factory=dict)
    cases: dict[str, Outcome] = field(default_factory=dict)
    not_reached: list[str] = field(default_factory=list)

    @property
    def failures(self) -> list[str]:
        return [
            f"{name}, {who}: {why}"
            for name, outcome in self.cases.items()
            for who, why in outcome.failures.items()
        ]

    def gaps(self) -> list[Gap]:
        first = "cpu" if self.devices[0]["cpu"] else "gpu"
        found = (g for name, case in self.cases.items() for g in gaps_in(name, case.figures, first))
        return sorted(found, key=lambda gap: -gap.ratio)

    def to_json(self) -> str:
        return json.dumps({**asdict(self), "gaps": [asdict(gap) for gap in self.gaps()]}, indent=1)

    def row(self, gap: Gap) -> tuple[str, ...]:
        figures = self.cases[gap.case].figures
        ours = figures[gap.who]
        peers = sorted((figures[name], name) for name in PEERS if name in figures)
        return (
            f"{gap.ratio:.2f}",
            gap.case,
            f"{gap.who} {duration(ours) if gap.against else round(ours)}",
            gap.against,
            gap.target,
            "".join(f"{time / ours:.2f}x {name}" for time, name in peers[:1]),
        )

    def to_text(self, most_rows: int | None = None) -> str:
        gaps = self.gaps()
        rows = [("gap", "case", "Tandem", "against", "target", "over the best peer")]
        table = [*rows, *map(self.row, gaps[:most_rows])]
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        too_slow = sum(len(outcome.too_slow) for outcome in self.cases.values())
        return "\n".join(
            [
                *("  ".join(map(str.ljust, row, widths)).rstrip() for row in table),
                "",
                *(f"Device {i}: {d['name']}, {d['driver']}" for i, d in enumerate(self.devices)),
                *(f"Absent: {name} ({why})" for name, why in self.absent.items()),
                *(f"FAILED: {failure}" for failure in self.failures),
                f"{sum(gap.ratio <= 1 for gap in gaps)} of {len(gaps)} targets met, in "
                f"{len(self.cases)} cases. {too_slow} entries were too slow to time, and "
                f"{len(self.not_reached)} cases were not reached in the time given.",
            ]
        )
