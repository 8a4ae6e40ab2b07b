"""The main job, through nothing but what the wheel holds. It needs two devices."""

import numpy as np
import tandem

SOURCE = "kernel void twice(global int* x) { x[get_global_id(0)] *= 2; }"

try:
    engine = tandem.Engine()
except tandem.DeviceError as error:
    raise SystemExit(str(error)) from None
x = np.arange(100_003, dtype=np.int32)

report = engine.run(engine.compile(SOURCE, "twice"), x.size, tandem.inout(x), split=(1, 1))

assert np.array_equal(x, 2 * np.arange(x.size))
assert [device.items > 0 for device in report.devices] == [True, True]
