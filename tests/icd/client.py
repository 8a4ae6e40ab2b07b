"""Usage: client.py [LAUNCHES]

A plain OpenCL program that knows nothing of Tandem, and releases nothing. It prints the names of
the platforms, and doubles 65,536 numbers on the first platform's first GPU.
"""

import sys
from ctypes import CDLL, byref, c_char_p, c_size_t, c_uint, c_ulong, c_void_p, create_string_buffer

ITEMS = 1 << 16
SOURCE = b"kernel void twice(global uint* a) { a[get_global_id(0)] *= 2; }"
PLATFORM_NAME, TYPE_GPU, COPY_HOST_PTR = 0x902, 4, 32
opencl = CDLL("libOpenCL.so.1")


def call(name, *arguments):
    assert getattr(opencl, name)(*arguments) == 0, name


def create(name, *arguments):
    getattr(opencl, name).restype = c_void_p
    handle = c_void_p(getattr(opencl, name)(*arguments, None))
    assert handle, name
    return handle


platforms, count, device = (c_void_p * 8)(), c_uint(), c_void_p()
call("clGetPlatformIDs", 8, platforms, byref(count))
for platform in platforms[: count.value]:
    name = create_string_buffer(256)
    call("clGetPlatformInfo", c_void_p(platform), PLATFORM_NAME, c_size_t(256), name, None)
    print(name.value.decode())
call("clGetDeviceIDs", c_void_p(platforms[0]), c_ulong(TYPE_GPU), 1, byref(device), None)
context = create("clCreateContext", None, 1, byref(device), None, None)
queue = create("clCreateCommandQueue", context, device, c_ulong(0))
program = create("clCreateProgramWithSource", context, 1, byref(c_char_p(SOURCE)), None)
call("clBuildProgram", program, 0, None, None, None, None)
kernel = create("clCreateKernel", program, b"twice")
values, size = (c_uint * ITEMS)(*range(ITEMS)), c_size_t(4 * ITEMS)
buffer = create("clCreateBuffer", context, c_ulong(COPY_HOST_PTR), size, values)
call("clSetKernelArg", kernel, 0, c_size_t(8), byref(buffer))
launches = int(sys.argv[1]) if len(sys.argv) > 1 else 1
for _ in range(launches):
    grid = byref(c_size_t(ITEMS))
    call("clEnqueueNDRangeKernel", queue, kernel, 1, None, grid, None, 0, None, None)
call("clEnqueueReadBuffer", queue, buffer, 1, c_size_t(0), size, values, 0, None, None)
assert list(values) == [i << launches for i in range(ITEMS)]
