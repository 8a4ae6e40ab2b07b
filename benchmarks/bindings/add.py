"""See calls.py."""

import sys
import time

import numpy as np
from tandem import Engine, in_, out

source, items, calls = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
a, b, c = (np.full(items, value, np.float32) for value in (1, 2, 0))
engine = Engine()
add = engine.compile(source, "vector_add")

times = []
for _ in range(calls):
    start = time.perf_counter()
    report = engine.run(add, items, in_(a).per_item(), in_(b).per_item(), out(c).per_item())
    times.append((time.perf_counter() - start, report.seconds))
np.savetxt(sys.stdout, times)
sys.exit(0 if c[-1] == 3 else 1)
