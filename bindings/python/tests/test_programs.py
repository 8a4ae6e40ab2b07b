"""Programs, the options that say where a launch runs, and what a report shows."""

import json
import xml.etree.ElementTree as ET

import numpy as np
import pytest
import tandem
from numpy.testing import assert_array_equal
from tandem import ArgumentError, Array, Engine, in_, inout, out

N = 4096


def floats():
    return np.arange(N, dtype=np.float32)


# features: program kernel_parameters
def test_a_program_names_its_kernels_and_their_parameters(engine, source):
    program = engine.build(source)

    described = [
        (p.name, p.kind, p.type, p.dtype, p.read_only) for p in program.kernel("saxpy").parameters()
    ]

    assert {"saxpy", "add"} < set(program.kernel_names())
    assert described[1:] == [
        ("x", "global", "float", "f4", True),
        ("y", "global", "float", "f4", False),
    ]
    with pytest.raises(ArgumentError, match="saxpy"):
        program.kernel("daxpy")


# features: device
def test_each_device_may_have_its_own_options_and_be_chosen(engine):
    source = "kernel void k(global int* a) { *a = INDEX; }"
    kernel, seen = engine.compile(source, "k", lambda d: f"-DINDEX={d.index}"), np.full(1, -1, "i4")

    for position, device in enumerate(engine.devices()):
        engine.run(kernel, 1, out(seen), device=position)
        assert seen[0] == device.index
    with pytest.raises(ArgumentError, match="device"):
        engine.run(kernel, 1, out(seen), device=2)
    with pytest.raises(TypeError, match="one text"):
        engine.build(source, ["-DINDEX=1"])


# features: explain
def test_explain_says_what_a_piece_touches_and_runs_nothing(engine, source):
    y = floats()

    text = engine.explain(engine.compile(source, "saxpy"), N, 2, None, inout(y))

    assert "elements" in text
    assert_array_equal(y, floats())


# features: host_function
def test_the_host_does_its_share_on_numpy_views(engine, source):
    x, y, shares = floats(), Array(engine, floats()), []

    def on_host(part, x, y):
        assert not x.flags.writeable
        shares.append(len(y[part]))
        y[part] += 2 * x[part]

    launch = engine.compile(source, "saxpy"), N, 2, in_(x).per_item(), inout(y).per_item()
    report = engine.run(*launch, host=on_host, split=[1, 0, 1])

    assert_array_equal(y, 3 * x)
    assert sum(shares) == report.devices[-1].items > 0
    with pytest.raises(ZeroDivisionError):
        engine.run(*launch, host=lambda *_: 1 / 0, split=[1, 0, 1])
    with pytest.raises(ArgumentError, match="Algorithms"):
        tandem.reduce(engine, x, host=on_host)


# features: trace
def test_a_report_draws_its_timeline_and_keeps_the_users_text_as_text(engine):
    name = "<script>alert(1)</script> & more"
    routine = tandem.Routine(name, lambda piece: None)

    report = engine.run(routine, N, in_(floats()).per_item(), split=[1, 1])

    picture = ET.fromstring(report._repr_svg_())
    assert report._repr_svg_() == tandem.to_svg(report)
    assert name in picture.itertext()
    assert not [element for element in picture.iter() if "script" in element.tag]
    assert name in [e["name"] for e in json.loads(tandem.to_trace([report]))["traceEvents"]]
    last = report.devices[1]
    assert (report.kernel, last.pieces[-1].end[0]) == (name, N)
    assert "kernel" in [activity.stage for activity in last.timeline]


# features: gemm
def test_gemm_takes_its_sizes_from_the_shapes(monkeypatch):
    # Optimised, CLBlast's kernels take half a minute to compile.
    monkeypatch.setenv("CLBLAST_BUILD_OPTIONS", "-cl-opt-disable ")
    engine = Engine("pthread")
    a, b = floats()[:15].reshape(5, 3), floats()[:12].reshape(4, 3).T
    c = Array(engine, np.ones((5, 4), np.float32))

    tandem.gemm(engine, a, b, c, alpha=2, beta=3)

    assert_array_equal(c, 2 * a @ b + 3)
    with pytest.raises(ArgumentError, match=r"\(5, 3\), \(4, 3\) and \(5, 4\)"):
        tandem.gemm(engine, a, b.T, c)
