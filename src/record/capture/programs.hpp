// Describes the program's builds and kernels in the trace.
#pragma once

#include "record/capture/call.hpp"

namespace kernlap::capture {

/// Notes what a new program was made from: the hash of its source, binaries or inputs.
void note_program(cl_program program, std::uint64_t source_hash);
/// A hash of its source and of the options that it was compiled with.
std::uint64_t compiled_hash_of(cl_program program);

/// Records a build, compile or link. `program` need not be valid.
void record_build(const Passage& call, cl_program program, const char* options, bool has_callback);

struct KernelFacts {
  trace::Id id = 0;             ///< Shared by all kernels of one name and build.
  trace::Id object = 0;         ///< This cl_kernel's own.
  std::uint64_t arguments = 0;  ///< A hash of its scalar arguments, as they are set now.
  trace::Id last_device = 0;    ///< That of its last launch.
};

/// Gives a valid kernel its ids. Call it for every new kernel, whose address may have been another's.
KernelFacts describe_kernel(const Dispatch& next, cl_kernel kernel);

/// Of any handle; zeros if it is not a kernel that we know.
KernelFacts known_kernel(cl_kernel kernel);

/// Records what a kernel needs on the queue's device, unless the trace has that.
void record_needs(const Dispatch& next, cl_kernel kernel, cl_command_queue queue, trace::Id device);

/// Takes the arguments of a clSetKernelArg that succeeded.
void note_argument(ThreadState& thread, cl_kernel kernel, cl_uint index, std::size_t size, const void* value);

void note_retained(cl_program program);
void note_released(cl_program program);
void keep_for_good(cl_program program);
void note_retained(cl_kernel kernel);
void note_released(cl_kernel kernel);

void define_kernels(Definitions& definitions);

}  // namespace kernlap::capture
