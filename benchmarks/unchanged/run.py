"""Times programs on PyOpenCL, OpenCV, CLBlast and clFFT, with and without `tandem exec`."""

import argparse
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from programs import PROGRAMS, np

# Of the largest value. Two compilations of a kernel may round differently.
TOLERANCE = 0.001


def run(name: str, options: argparse.Namespace, under_tandem: bool) -> tuple[list[float], Any]:
    """The seconds of each step, and a sample of the result."""
    kind = "CPU" if options.pair and not under_tandem else "GPU"
    variables = os.environ | {"OPENCV_OPENCL_DEVICE": f":{kind}:"}
    with tempfile.TemporaryDirectory() as folder:
        if options.pair:
            # Each of PoCL's `basic` devices is one core. Every loader is to find PoCL alone.
            variables["POCL_DEVICES"] = "basic basic" if under_tandem else "basic"
            shutil.copy("/etc/OpenCL/vendors/pocl.icd", folder)
            variables["OCL_ICD_VENDORS"] = f"{folder}/"
            variables.pop("OCL_ICD_FILENAMES", None)
        result = Path(folder) / "result.npy"
        command = [sys.executable, "-B", str(Path(__file__).with_name("programs.py")), name]
        command += ["cpu" if options.pair else "gpu", str(options.seconds), str(result)]
        if under_tandem:
            report = ["--report", options.reports / f"{name}.json"] if options.reports else []
            command = [options.build / "bin/tandem", "exec", *report, "--", *command]
        output = subprocess.check_output(command, env=variables, text=True)
        return json.loads(output.splitlines()[-1]), np.load(result)


def compare(name: str, options: argparse.Namespace) -> bool:
    """Prints a row, and returns whether both runs ended well and agree."""
    try:
        theirs, expected = run(name, options, under_tandem=False)
        ours, result = run(name, options, under_tandem=True)
    except subprocess.CalledProcessError as error:
        print(f"{name}: {error}", flush=True)
        return False
    difference = np.abs(result.astype(np.float64) - expected).max()
    # The least change of rounding can move a pixel by a whole level.
    is_whole = np.issubdtype(expected.dtype, np.integer)
    agrees = bool(difference <= (1 if is_whole else TOLERANCE * np.abs(expected).max()))
    medians = [statistics.median(times[1:]) for times in (theirs, ours)]
    figures = (theirs[0], medians[0], ours[0], medians[1])
    print(
        f"{name:<20}{''.join(f'{1e3 * seconds:>15.2f}' for seconds in figures)}"
        f"{medians[0] / medians[1]:>7.2f}x{difference:>12.2g}"
        f"{'' if agrees else '  The results differ.'}",
        flush=True,
    )
    return agrees


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder of a build")
    parser.add_argument("--pair", action="store_true", help="two equal CPU devices against one")
    parser.add_argument("--filter", default="", help="only the programs that this expression finds")
    parser.add_argument("--seconds", type=float, default=2, help="how long to time each run")
    parser.add_argument("--reports", type=Path, help="a folder for each program's report")
    options = parser.parse_args()
    headings = ("Driver, first", "median", "Tandem, first", "median")
    columns = "".join(f"{word:>15}" for word in headings)
    print(f"{'Milliseconds a step':<20}{columns}   Speed  Difference")
    agreed = [compare(name, options) for name in PROGRAMS if re.search(options.filter, name)]
    return 0 if all(agreed) else 1


if __name__ == "__main__":
    sys.exit(main())
