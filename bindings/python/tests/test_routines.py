"""Routines, and other libraries' OpenCL objects. Plain OpenCL calls stand in for such a library."""

import ctypes
from ctypes import byref, c_size_t, c_uint64, c_void_p
from types import SimpleNamespace

import numpy as np
import pytest
import tandem
from numpy.testing import assert_array_equal
from tandem import ArgumentError, Array, Engine, Routine, in_, inout, out

N = 4096
cl = ctypes.CDLL("libOpenCL.so.1")
cl.clCreateContext.restype = cl.clCreateBuffer.restype = c_void_p


# features: routine
def test_a_routine_enqueues_on_the_queue_of_each_piece(engine):
    values, result = np.arange(N, dtype="i4"), np.zeros(N, "i4")

    def copy(piece):
        first, count = piece.begin[0], piece.end[0] - piece.begin[0]
        source, target = (piece.array(k) + 4 * first for k in range(2))
        handles = map(c_void_p, (piece.queue, source.buffer, target.buffer))
        sizes = map(c_size_t, (source.offset, target.offset, 4 * count))
        assert cl.clEnqueueCopyBuffer(*handles, *sizes, 0, None, None) == 0

    arrays = in_(values).per_item(), out(result).per_item()
    report = engine.run(Routine("copy", copy), N, *arrays, split=[1, 1])

    assert_array_equal(result, values)
    assert [device.items for device in report.devices] == [N // 2] * 2


def test_a_routine_enqueues_the_kernels_of_its_program(engine, source):
    x, y, pieces = np.ones(N, "f4"), np.zeros(N, "f4"), []

    def add_twice(piece):
        pieces.append(piece)
        arrays = [piece.array(k) + 4 * piece.begin[0] for k in range(2)]
        for factor in (2, 5):
            piece.enqueue("saxpy", piece.end[0] - piece.begin[0], np.float32(factor), *arrays)

    routine = Routine("add twice", add_twice, program=engine.build(source))
    engine.enqueue(routine, N, in_(x).per_item(), inout(y).per_item(), split=[1, 1]).wait()

    assert_array_equal(y, 7)
    with pytest.raises(ArgumentError, match="has ended"):
        pieces[0].array(0)


def test_a_routines_exception_reaches_the_caller(engine):
    with pytest.raises(KeyError):
        engine.run(Routine("fail", lambda piece: {}[piece.device]), N, split=[1, 1])


# features: own_handles
def test_an_engine_works_on_the_callers_context_and_buffer(engine):
    platform, device, values = c_void_p(), c_void_p(), np.arange(N, 0, -1, dtype="i4")
    any_type, use_host_pointer = c_uint64(0xFFFFFFFF), c_uint64(8)
    assert cl.clGetPlatformIDs(1, byref(platform), None) == 0
    assert cl.clGetDeviceIDs(platform, any_type, 1, byref(device), None) == 0
    context = cl.clCreateContext(None, 1, byref(device), None, None, None)
    buffer = cl.clCreateBuffer(
        c_void_p(context), use_host_pointer, c_size_t(4 * N), c_void_p(values.ctypes.data), None
    )

    own = Engine(context=SimpleNamespace(int_ptr=context))
    array = Array.adopt(own, buffer, N, "i4")
    tandem.sort(own, array)
    array.settle()

    assert_array_equal(values, np.arange(1, N + 1))  # PoCL works in the host's memory.
    with pytest.raises(ArgumentError, match="no OpenCL handle"):
        Engine(context="gpu")
