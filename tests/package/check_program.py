"""Usage: check_program.py COMMAND...

Runs the main job with an installed `tandem` program, on files whose names no ANSI code page holds.
"""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np

folder = Path("données 数据 данные")
folder.mkdir()
(folder / "factor.h").write_text("#define FACTOR 3\n")
(folder / "核.cl").write_text(
    '#include "factor.h"\n'
    "kernel void scale(global const int* x, global int* y) {\n"
    "  y[get_global_id(0)] = FACTOR * x[get_global_id(0)];\n"
    "}\n"
)
x = np.arange(100_003, dtype=np.int32)
np.save(folder / "вход.npy", x)

subprocess.run(
    [
        *sys.argv[1:],
        *("run", folder / "核.cl", "-I", folder, "--global", str(x.size), "--split", "1,1"),
        *(f"x={folder}/вход.npy", f"y=zeros:{x.size}", "--reach", "x=item", "--reach", "y=item"),
        *("--save", f"y={folder}/é.npy", "--report", folder / "报告.json"),
    ],
    check=True,
)

assert np.array_equal(np.load(folder / "é.npy"), 3 * x)
(report,) = json.loads((folder / "报告.json").read_text())
assert [device["items"] > 0 for device in report["devices"]] == [True, True]
