"""Usage: check_kernels.py BUILD_FOLDER

Compiles what Tandem hands to a GPU's driver with Intel's and AMD's real compilers, and prints the
light kernels' instruction counts. Fails if a kernel spills, or if the rewrite adds too much to one.
"""

import json
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from gpu_compilers import Code, compile_for_amd, compile_for_intel, run

ROOT = Path(__file__).resolve().parents[2]
LIGHT_FILES = [ROOT / "cl_kernels/vector_add.cl", ROOT / "tests/vendors/light.cl"]
# Tandem builds these two as they are.
UNREWRITTEN_FILES = [ROOT / "cl_kernels/marker.cl", ROOT / "platform/doctor/self_test.cl"]
KERNEL_FILES = [
    file
    for file in sorted({*LIGHT_FILES, *ROOT.glob("cl_kernels/*.cl")} - {*UNREWRITTEN_FILES})
    if "__kernel" in file.read_text()
]
MAX_GROWTH = 0.15
# The entries that run pieces of whole work-groups. The others are only reported.
LIMITED_ENTRIES = ["tandem_even_", "tandem_whole_", "tandem_sliced_"]
OTHER_ENTRIES = ["tandem_ragged_", ""]

# What Tandem's choice of source depends on, as the vendors' drivers report it.
DEVICES: dict[str, dict[str, object]] = {
    "intel": {"vendor_id": "8086", "version": "OpenCL 3.0 NEO "},
    "amd": {"vendor_id": "1002", "version": "OpenCL 2.0 ", "extensions": "cl_khr_fp64"},
}


@dataclass(frozen=True)
class Gpu:
    name: str
    vendor: str
    chip: str
    compiler: Callable[[str, Path, str], dict[str, Code]]


GPUS = [
    Gpu("Tiger Lake", "intel", "tgllp", compile_for_intel),
    Gpu("Arc", "intel", "dg2", compile_for_intel),
    Gpu("RDNA 2", "amd", "gfx1030", compile_for_amd),
]


@dataclass(frozen=True)
class Job:
    gpu: Gpu
    source: Path
    plain: Path | None  # What `source` was rewritten from, if the two are to be compared.
    options: str = ""


@dataclass
class Findings:
    rows: list[str]
    faults: list[str]


def write_sources(build: Path, folder: Path, vendor: str) -> None:
    (folder / vendor).mkdir()
    device = json.dumps({"name": vendor, "local_memory_bytes": 65536} | DEVICES[vendor])
    command = [build / "bin/write_sources", folder / vendor, device, "algorithms", *KERNEL_FILES]
    drivers = {"OCL_ICD_VENDORS": str(build / "tests/driver/vendors")}
    run([str(word) for word in command], os.environ | drivers)


def jobs_for(gpu: Gpu, folder: Path) -> Iterator[Job]:
    plain_files = {file.name: file for file in KERNEL_FILES}
    for source in sorted((folder / gpu.vendor).iterdir()) + UNREWRITTEN_FILES:
        plain = plain_files.get(source.name)
        yield Job(gpu, source, plain)
        if plain in LIGHT_FILES:
            for standard in ("CL1.1", "CL2.0", "CL3.0"):
                yield Job(gpu, source, plain, f"-cl-std={standard}")


def check(job: Job) -> Findings:
    gpu = job.gpu
    kernels = gpu.compiler(gpu.chip, job.source, job.options)
    where = f"{job.source.name} {job.options}".strip() + f" on {gpu.name}"
    found = Findings([], [])
    if not kernels or any(name.startswith("tandem_wrong_guess") for name in kernels):
        found.faults.append(f"{where}: no kernel, so the emulated device has other macros")
    for name, code in kernels.items():
        if code.spilled_bytes != 0:
            found.faults.append(f"{where}: {name} spills {code.spilled_bytes} bytes")

    for name, plain in (
        gpu.compiler(gpu.chip, job.plain, job.options) if job.plain else {}
    ).items():
        entries = [each for each in LIMITED_ENTRIES + OTHER_ENTRIES if each + name in kernels]
        row = f"{name:14}{gpu.name:12}{plain.instructions:6}"
        for entry in entries:
            count = kernels[entry + name].instructions
            growth = count / plain.instructions - 1
            row += f"{entry[len('tandem_') : -1] or 'general':>10}{count:5}{growth:+6.0%}"
            if growth > MAX_GROWTH and (entry in LIMITED_ENTRIES or len(entries) == 1):
                found.faults.append(f"{where}: the rewrite adds {growth:.0%} to {entry}{name}")
        if not job.options:
            found.rows.append(row)
    return found


def main(build: Path) -> int:
    with tempfile.TemporaryDirectory() as name, ThreadPoolExecutor(os.cpu_count()) as pool:
        folder = Path(name)
        list(pool.map(lambda vendor: write_sources(build, folder, vendor), DEVICES))
        findings = list(pool.map(check, [job for gpu in GPUS for job in jobs_for(gpu, folder)]))
    faults = [fault for found in findings for fault in found.faults]
    print(f"{'Kernel':14}{'GPU':12}{'Plain':>6}{'Entries':>10}")
    print(*sorted(row for found in findings for row in found.rows), *faults, sep="\n")
    print(f"{len(findings)} sources compiled, with {len(faults)} faults.")
    return 1 if faults else 0


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    sys.exit(main(Path(sys.argv[1]).resolve()))
