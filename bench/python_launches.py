"""For the fake driver: prints the nanoseconds for a launch from 30 Python frames deep. own_cost.py runs it."""

import time
from ctypes import CDLL, byref, c_char_p, c_uint64, c_void_p

LAUNCHES_PER_FINISH = 100
cl = CDLL("libOpenCL.so.1")


def make(name: str, *arguments: object) -> c_void_p:
    function = getattr(cl, name)
    function.restype = c_void_p
    return c_void_p(function(*arguments, None))


def time_batch(queue: c_void_p, kernel: c_void_p, depth: int) -> float:
    if depth > 1:
        return time_batch(queue, kernel, depth - 1)
    begin = time.perf_counter_ns()
    for _ in range(LAUNCHES_PER_FINISH):
        for _ in range(LAUNCHES_PER_FINISH):
            cl.clEnqueueTask(queue, kernel, 0, None, None)
        cl.clFinish(queue)
    return (time.perf_counter_ns() - begin) / LAUNCHES_PER_FINISH**2


def main() -> None:
    platform, device = c_void_p(), c_void_p()
    cl.clGetPlatformIDs(1, byref(platform), None)
    cl.clGetDeviceIDs(platform, c_uint64(0xFFFFFFFF), 1, byref(device), None)
    context = make("clCreateContext", None, 1, byref(device), None, None)
    queue = make("clCreateCommandQueue", context, device, c_uint64(0))
    program = make("clCreateProgramWithSource", context, 1, byref(c_char_p(b"")), None)
    cl.clBuildProgram(program, 0, None, None, None, None)
    kernel = make("clCreateKernel", program, b"work")
    print(min(time_batch(queue, kernel, 30) for _ in range(10)))


if __name__ == "__main__":
    main()
