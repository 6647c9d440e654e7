"""opencl_host.py GUEST STEP...: a host that uses SparDial and PoCL, which has an LLVM of its own.

A step is `spardial` or `opencl`, which each compile and check a new kernel, or `global`, which
shows PoCL's LLVM to the whole process. The exit status is 77 without PoCL.
"""

import ctypes
import ctypes.util
import sys
from ctypes import byref, c_char_p, c_int, c_size_t, c_uint64, c_void_p


def opencl_answer(number: int) -> int:
    cl = ctypes.CDLL("libOpenCL.so.1")

    def make(name: str, *arguments: object) -> c_void_p:
        getattr(cl, name).restype = c_void_p
        return c_void_p(getattr(cl, name)(*arguments, None))

    platform, device, answer = c_void_p(), c_void_p(), c_int()
    cpu_devices, read_write = c_uint64(2), c_uint64(1)
    cl.clGetPlatformIDs(1, byref(platform), None)
    cl.clGetDeviceIDs(platform, cpu_devices, 1, byref(device), None)
    context = make("clCreateContext", None, 1, byref(device), None, None)
    queue = make("clCreateCommandQueue", context, device, c_uint64(0))
    source = c_char_p(b"kernel void answer(global int* out) { *out = %d; }" % number)
    program = make("clCreateProgramWithSource", context, 1, byref(source), None)
    cl.clBuildProgram(program, 1, byref(device), None, None, None)
    kernel = make("clCreateKernel", program, b"answer")
    buffer = make("clCreateBuffer", context, read_write, c_size_t(4), None)
    cl.clSetKernelArg(kernel, 0, c_size_t(8), byref(buffer))
    cl.clEnqueueTask(queue, kernel, 0, None, None)
    cl.clEnqueueReadBuffer(queue, buffer, 1, c_size_t(0), c_size_t(4), byref(answer), 0, None, None)
    return answer.value


def main(guest: str, *steps: str) -> None:
    pocl = "libpocl.so.2"
    if not (ctypes.util.find_library("OpenCL") and ctypes.util.find_library("pocl")):
        sys.exit(77)
    kernels = 0
    for number, step in enumerate(steps, 1):
        if step == "global":
            ctypes.CDLL(pocl, ctypes.RTLD_GLOBAL)
        elif step == "opencl":
            assert opencl_answer(number) == number
        else:
            kernels += 1
            assert ctypes.CDLL(guest).compile_spmm(number) == kernels


if __name__ == "__main__":
    main(*sys.argv[1:])
