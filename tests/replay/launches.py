"""Launches kernels in many ways. `launches.py SCENARIO [ARGUMENT...]` prints a digest of the results."""

import hashlib
import os
import resource
import sys
import warnings
from pathlib import Path

import numpy as np
import pyopencl as cl

warnings.simplefilter("ignore")
os.environ["PYOPENCL_NO_CACHE"] = "1"
context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
queue = cl.CommandQueue(context, properties=cl.command_queue_properties.PROFILING_ENABLE)
FLAGS = cl.mem_flags
ADD = "kernel void add(global const float* in, global float* out) { out[get_global_id(0)] += in[get_global_id(0)]; }"


def build(source, options=""):
    return cl.Program(context, source).build(options, cache_dir=False)


def random(count, seed=0):
    return np.random.default_rng(seed).random(count, dtype=np.float32)


def buffer(values, flags=0):
    return cl.Buffer(context, flags | FLAGS.COPY_HOST_PTR, hostbuf=values)


def show(*memories):
    for memory in memories:
        values = np.empty(memory.size, np.uint8)
        cl.enqueue_copy(queue, values, memory)
        print(hashlib.sha256(values).hexdigest())


def each_kernel(path, items="1024"):
    """Every kernel of a file takes an input and an output."""
    count = int(items)
    for kernel in build(Path(path).read_text()).all_kernels():
        source, target = buffer(random(64 * count)), buffer(random(64 * count, 1))
        for _ in range(3):
            kernel(queue, (count,), (1,) if kernel.function_name == "local_size" else (64,), source, target)
        show(target)


def views():
    pool = buffer(random(1 << 20))
    add = build(ADD).add
    add(queue, (1024,), None, pool.get_sub_region(4096, 4096), pool.get_sub_region(1 << 20, 4096))
    add(queue, (1024,), None, pool, pool)
    add(queue, (1024,), None, pool.get_sub_region(4096, 8192), pool.get_sub_region(8192, 8192))
    hidden = buffer(random(3 << 20), FLAGS.HOST_NO_ACCESS)
    add(queue, (1000,), (10,), hidden, pool, global_offset=(1 << 19,))
    show(pool)


def values():
    program = build("""
        typedef struct { int count; float scale; char tag[5]; } Settings;
        kernel void mix_all(Settings settings, float4 more, ulong wide, local float* tile, global float* none,
                            constant float* table, global float* out) {
          tile[get_local_id(0)] = table[get_local_id(0)] * settings.scale + settings.count + settings.tag[4];
          barrier(CLK_LOCAL_MEM_FENCE);
          out[get_global_id(0)] = tile[15 - get_local_id(0)] + more.w + (wide >> 40) + (none == 0);
        }""")
    settings = np.array([(3, 0.5, b"hello")], np.dtype([("a", "i4"), ("b", "f4"), ("c", "S5")], align=True))[0]
    out = buffer(random(64))
    arguments = (settings, random(4), np.uint64(7 << 40), cl.LocalMemory(64), None, buffer(random(16, 2)), out)
    program.mix_all(queue, (64,), (16,), *arguments)
    show(out)


def images():
    program = build("""
        kernel void shrink(read_only image2d_t in, sampler_t sampler, write_only image2d_t out) {
          const int2 at = (int2)(get_global_id(0), get_global_id(1));
          write_imagef(out, at, read_imagef(in, sampler, convert_float2(at) / 23.7f));
        }
        kernel void probe(read_only image3d_t in, global float4* out) {
          const int i = get_global_id(0);
          out[i] = read_imagef(in, (int4)(i, 2 * i, i, 0));
        }""")
    floats = cl.ImageFormat(cl.channel_order.RGBA, cl.channel_type.FLOAT)
    eight_bits = cl.ImageFormat(cl.channel_order.RGBA, cl.channel_type.UNORM_INT8)
    source = cl.Image(context, FLAGS.READ_ONLY | FLAGS.COPY_HOST_PTR, floats, (700, 501), hostbuf=random(700 * 501 * 4))
    target = cl.Image(context, FLAGS.WRITE_ONLY | FLAGS.COPY_HOST_PTR, eight_bits, (33, 31), hostbuf=random(33 * 31))
    sampler = cl.Sampler(context, True, cl.addressing_mode.REPEAT, cl.filter_mode.LINEAR)
    program.shrink(queue, (33, 31), None, source, sampler, target)
    pixels = np.empty(33 * 31 * 4, np.uint8)
    cl.enqueue_copy(queue, pixels, target, origin=(0, 0), region=(33, 31))
    volume = cl.Image(
        context, FLAGS.READ_ONLY | FLAGS.COPY_HOST_PTR, floats, (70, 140, 65), hostbuf=random(70 * 140 * 65 * 4)
    )
    out = buffer(random(64 * 4))
    program.probe(queue, (64,), None, volume, out)
    show(buffer(pixels), out)


def svm():
    block = cl.csvm_empty(context, 256, np.float32)
    with cl.SVM(block).map_rw(queue) as mapped:
        mapped[:] = random(256)
    build(ADD).add(queue, (100,), None, cl.SVM(block[125:]), cl.SVM(block[3:]))
    with cl.SVM(block).map_ro(queue) as mapped:
        print(hashlib.sha256(mapped).hexdigest())


def pointers():
    block = cl.csvm_empty(context, 64, np.uint64)
    with cl.SVM(block).map_rw(queue) as mapped:
        mapped[:] = 5
        mapped[0] = block.ctypes.data + 16
    build("kernel void follow(global ulong* cells) { *(global ulong*)cells[0] += 1; }").follow(
        queue, (1,), None, cl.SVM(block)
    )
    with cl.SVM(block).map_ro(queue) as mapped:
        print(mapped[2])


def headers():
    """They are gone, and the folder has changed, before the launch."""
    Path("my headers/more").mkdir(parents=True)
    Path("my headers/scale.h").write_text('#pragma once\n#include "more/base.h"\n#define SCALE (BASE * FACTOR)\n')
    Path("my headers/more/base.h").write_text('#pragma once\n#include "../scale.h"\n#define BASE 3\n')
    Path("inc").symlink_to("my headers")
    source = """#include <scale.h>
        #if 0
        #include <absent.h>
        #endif
        kernel void scale(global float* x) { x[get_global_id(0)] *= SCALE; }"""
    program = build(source, "-I inc -D FACTOR=2")
    for name in ("inc", "my headers/more/base.h", "my headers/scale.h"):
        Path(name).unlink()
    for name in ("my headers/more", "my headers"):
        Path(name).rmdir()
    os.chdir("/")
    out = buffer(random(64))
    program.scale(queue, (64,), None, out)
    show(out)


def linked():
    header = cl.Program(context, "float twice(float x);")
    helper = cl.Program(context, "float twice(float x) { float doubled_x = FACTOR * x; return doubled_x; }").compile(
        "-DFACTOR=2"
    )
    main = cl.Program(
        context,
        '#include "twice.h"\nkernel void doubled(global float* x) { x[get_global_id(0)] *= twice(1.5f); }',
    )
    main.compile(headers=[("twice.h", header)])
    out = buffer(random(64))
    cl.Kernel(cl.link_program(context, [helper, main]), "doubled")(queue, (64,), None, out)
    show(out)


def cached():
    """As a program with a cache of binaries does, in its first run and in later ones."""
    cache = Path("cache.bin")
    if not cache.exists():
        cache.write_bytes(build(ADD).binaries[0])
    out = buffer(random(64))
    cl.Program(context, context.devices, [cache.read_bytes()]).build().add(
        queue, (64,), None, buffer(random(64, 1)), out
    )
    show(out)


def gated(order="in order"):
    """The input arrives only after the launch is enqueued, and another queue overwrites the output at once."""
    properties = cl.command_queue_properties
    modes = properties.PROFILING_ENABLE | (properties.OUT_OF_ORDER_EXEC_MODE_ENABLE if order != "in order" else 0)
    own = cl.CommandQueue(context, properties=modes)
    count = 4 << 20
    source, target, copy = (buffer(random(count, seed)) for seed in range(3))
    gate = cl.UserEvent(context)
    launch = build(ADD).add(own, (count,), None, source, target, wait_for=[gate])
    own.flush()
    cl.enqueue_copy(queue, source, random(count, 7))
    cl.enqueue_copy(queue, copy, target, wait_for=[launch])
    cl.enqueue_fill_buffer(queue, target, np.float32(0), 0, target.size)
    gate.set_status(cl.command_execution_status.COMPLETE)
    show(copy, target)
    print(launch.command_type == cl.command_type.NDRANGE_KERNEL, launch.profile.end - launch.profile.start > 100_000)
    launch.wait()
    sys.stdout.flush()
    os._exit(0)


def samples():
    """Small ones of each kind, for tests/data/capture_1."""
    pool = buffer(random(512))
    build(ADD).add(queue, (64,), None, pool.get_sub_region(0, 1024), pool.get_sub_region(512, 1024))
    source = "kernel void pick(image2d_t in, sampler_t s, global float4* x) { *x = read_imagef(in, s, (int2)1); }"
    floats = cl.ImageFormat(cl.channel_order.RGBA, cl.channel_type.FLOAT)
    image = cl.Image(context, FLAGS.READ_ONLY | FLAGS.COPY_HOST_PTR, floats, (4, 4), hostbuf=random(64))
    sampler = cl.Sampler(context, False, cl.addressing_mode.CLAMP, cl.filter_mode.NEAREST)
    build(source).pick(queue, (1,), None, image, sampler, buffer(random(4)))
    for scenario in (values, linked, svm, headers):
        scenario()


def large(megabytes, items="1024"):
    """Prints the growth of the process's peak memory, in MB, on standard error."""
    count = int(megabytes) * 1_000_000 // 8
    source, target = (cl.Buffer(context, 0, 4 * count) for _ in range(2))
    for memory in (source, target):
        cl.enqueue_fill_buffer(queue, memory, np.float32(1), 0, memory.size)
    program = build(ADD + ADD.replace("add", "warm"))
    program.warm(queue, (int(items),), None, source, target).wait()
    ballast = np.ones(200_000_000, np.uint8)  # So that the peak is now, and not in the compiler.
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    program.add(queue, (int(items),), None, source, target).wait()
    print("growth", (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) // 1000, file=sys.stderr)
    show(target.get_sub_region(0, 4096 * int(ballast[0])))


globals()[sys.argv[1]](*sys.argv[2:])
