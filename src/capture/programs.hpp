// Describes the program's builds and kernels in the trace.
#pragma once

#include "capture/call.hpp"

namespace kernlap::capture {

/// Notes what a new program was made from: the hash of its source, binaries or inputs.
void note_program(cl_program program, std::uint64_t source_hash);
std::uint64_t source_hash_of(cl_program program);

/// Records a build, compile or link. `program` need not be valid.
void record_build(const Passage& call, cl_program program, const char* options, bool has_callback);

/// Gives a valid kernel its id, which all kernels of its name and build share. Call it for every new kernel, whose
/// address may have been another's.
trace::Id describe_kernel(const Dispatch& next, cl_kernel kernel);

/// The id of any handle; 0 if it is not a kernel that we know.
trace::Id known_kernel_id(cl_kernel kernel);

/// The id of a valid kernel.
trace::Id kernel_id(const Dispatch& next, cl_kernel kernel);

}  // namespace kernlap::capture
