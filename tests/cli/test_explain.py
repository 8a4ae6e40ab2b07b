"""`tandem explain`, which prints reaches and runs nothing."""

from pathlib import Path

import numpy as np
from conftest import Tandem

SOURCE = """kernel void k(global const float* a, global const int* starts,
    global const float* values, global float* b, int n, float scale) {
  int i = get_global_id(0);
  b[n - 1 - i] = scale * a[(i + 1) % n];
  for (int k = starts[i]; k < starts[i + 1]; ++k) b[n - 1 - i] += values[k];
}
"""


def explained(tandem: Tandem, values: str) -> dict[str, str]:
    Path("k.cl").write_text(SOURCE)
    lines = tandem.call("explain k.cl --global 8000 " + values).stdout.splitlines()
    return {line.split()[0]: " ".join(line.split()[1:]) for line in lines}


def test_it_needs_only_the_numbers_that_an_index_depends_on(tandem: Tandem) -> None:
    arrays = explained(tandem, "n=8000")

    assert arrays["a"] == "read 8000 sliced: elements 4001 to 5000 (12.5%)"
    assert arrays["b"] == "updated 8000 sliced: elements 3000 to 3999 (12.5%)"
    assert arrays["values"] == "read ? whole: at line 5, the index is read from memory"
    tandem.fails("explain k.cl --global 8000", "depends on 'n'")


def test_it_looks_at_a_table_and_checks_the_arrays_that_it_is_given(tandem: Tandem) -> None:
    np.save("starts.npy", np.arange(0, 32004, 4, dtype=np.int32))

    arrays = explained(tandem, "n=8000 starts=starts.npy values=zeros:32000")

    assert arrays["values"].startswith("read 32000 sliced: elements 16000 to 20")
    tandem.fails("explain k.cl --global 8000 n=8000 b=zeros:100", "'b'", "needs 8000")
