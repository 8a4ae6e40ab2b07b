#!/usr/bin/env python3
"""Usage: emulate.py BUILD MACHINE [OPTION]...

Runs the small programs on two GPUs of an emulated machine, such as hybrid_laptop or four_cards,
against each of them alone. Kernels really run on the CPU, which must keep ahead of the model. So
every rate, of the buses too, is divided by one factor, and a small program takes about as long as a
large one would on that machine.
"""

import json
import os
import sys
from pathlib import Path

SLOWDOWN = 400
NARROWING = 24
RATES = ("items_per_second", "link_bytes_per_second", "pageable_bytes_per_second")
# The time of one work-item, where 1 is about 24 bytes of memory traffic. These are estimates.
COSTS = {
    "diffuse": 0.5,
    "stream_and_collide": 4,
    "accelerate": 400,
    "trace": 80,
    "assign": 3,
    "tally": 24,
    "inner_product": 2,
    "denoise": 2,
    "turn": 10,
    "blur": 25,
    "shrink": 10,
}


def slowed(name: str) -> str:
    root = Path(__file__).resolve().parents[2]
    machine = json.loads((root / f"tests/driver/machines/{name}.json").read_text())
    machine["buses"] = {bus: rate / SLOWDOWN for bus, rate in machine["buses"].items()}
    machine["kernels"] = {kernel: {"cost": cost} for kernel, cost in COSTS.items()}
    for platform in machine["platforms"]:
        common = platform.pop("each", {})
        platform["devices"] = [common | device for device in platform["devices"][:2]]
        for device in platform["devices"]:
            device.update({rate: device[rate] / SLOWDOWN for rate in RATES if rate in device})
            # A small grid must be as far beyond what fills a device as a large one would be.
            device["compute_units"] //= NARROWING
            # The versions take turns, and must all meet the same device.
            for change in ("throttle", "sleep_after_seconds"):
                device.pop(change, None)
    return json.dumps(machine)


def main() -> None:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    build = Path(sys.argv[1]).resolve()
    os.environ.update(
        EMULATED_MACHINE=slowed(sys.argv[2]),
        OCL_ICD_VENDORS=str(build / "tests/driver/vendors"),
        OCL_ICD_PLATFORM_SORT="none",
        POCL_WORK_GROUP_SPECIALIZATION="0",
    )
    defaults = {
        "--against": "alone",
        "--efficiency": "0.95",
        "--filter": "/small",
        "--seconds": "30",
    }
    options = [word for pair in defaults.items() if pair[0] not in sys.argv for word in pair]
    program = str(build / "bin/programs_benchmark")
    os.execv(program, [program, *options, *sys.argv[3:]])


if __name__ == "__main__":
    main()
