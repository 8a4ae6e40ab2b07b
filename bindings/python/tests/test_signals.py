"""In a process of its own, since drivers take signals only when they are first loaded."""

import subprocess
import sys

PROGRAM = """
import contextlib, signal
import numpy, tandem

signal.signal(signal.SIGINT, signal.default_int_handler)
engine = tandem.Engine()
divide = engine.compile("kernel void k(global int* a) { *a = 1000 / *a; }", "k")
with contextlib.suppress(KeyboardInterrupt):
    signal.raise_signal(signal.SIGINT)
engine.run(divide, 1, tandem.inout(numpy.zeros(1, "int32")))
"""


def test_a_kernel_may_still_divide_by_zero_after_ctrl_c() -> None:
    result = subprocess.run([sys.executable, "-c", PROGRAM], check=False, timeout=120)

    assert result.returncode == 0
