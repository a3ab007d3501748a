"""sites.py NAME: launches through ctypes, which releases the GIL in each call, so that any Python can run it.

`launch` prints the kernel's name with the interpreter's own account of the stack, as JSON.
"""

import asyncio
import json
import sys
import threading
import time
import traceback
from ctypes import CDLL, CFUNCTYPE, byref, c_char_p, c_size_t, c_uint64, c_void_p

cl = CDLL("libOpenCL.so.1")


def make(name, *arguments):
    function = getattr(cl, name)
    function.restype = c_void_p
    return c_void_p(function(*arguments, None))


platform, device = c_void_p(), c_void_p()
cl.clGetPlatformIDs(1, byref(platform), None)
cl.clGetDeviceIDs(platform, c_uint64(0xFFFFFFFF), 1, byref(device), None)
context = make("clCreateContext", None, 1, byref(device), None, None)
queue = make("clCreateCommandQueue", context, device, c_uint64(0))
program = make("clCreateProgramWithSource", context, 1, byref(c_char_p(b"source")), None)
cl.clBuildProgram(program, 0, None, None, None, None)


def make_kernel(name):
    kernel = make("clCreateKernel", program, name.encode())
    cl.clSetKernelArg(kernel, 0, c_size_t(8), byref(c_uint64(1000)))
    return kernel


def report(name):
    stack = traceback.walk_stack(sys._getframe(1))
    frames = [[frame.f_code.co_filename, line, frame.f_code.co_name] for frame, line in stack]
    print(json.dumps([name, frames]))


def launch(name):
    return cl.clEnqueueTask(queue, make_kernel(name), 0, None, None), report(name)


class Größe:
    def __init__(self):
        launch(
            "in_method",
        )


def generator():
    yield
    yield launch("in_generator")


async def coroutine():
    await asyncio.sleep(0)
    launch("in_coroutine")


def through_c():
    CFUNCTYPE(None)(lambda: launch("through_c") and None)()


def places():
    launch("plain")
    for step in range(40):  # The interpreter specialises what it runs often.
        (Größe if step == 39 else dict)()
    list(generator())
    asyncio.run(coroutine())
    sorted([1], key=lambda _: launch("in_lambda"))
    through_c()
    for lines in (0, 1, 700):  # Each takes the addresses of the last.
        exec(compile("\n" * lines + f"launch('generated_{lines}')", "模板;<b>\U0001f600.py", "exec"))
    thread = threading.Thread(target=launch, args=["on_thread"])
    thread.start()
    thread.join()


def descend(depth):
    return descend(depth - 1) if depth > 0 else launch("deep")


def deep():
    sys.setrecursionlimit(10_000)
    descend(2000)


def decode_frame():
    sum(range(3_000_000))  # at: decode


def rest():
    time.sleep(0.03)  # at: rest


def loop_around(work):
    kernel = make_kernel("work")
    for _ in range(12):
        work()
        cl.clEnqueueTask(queue, kernel, 0, None, None)
        cl.clFinish(queue)


{"places": places, "deep": deep, "busy": lambda: loop_around(decode_frame), "sleeping": lambda: loop_around(rest)}[
    sys.argv[1]
]()
cl.clFinish(queue)
