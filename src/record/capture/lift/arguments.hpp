// Each kernel's arguments as they are set now, and the memory that they lead to. Every note is of a call that
// succeeded.
#pragma once

#include "record/capture/entry_points.hpp"
#include "trace/captured/launch.hpp"

namespace kernlap::capture::lift {

void note_value(cl_kernel kernel, cl_uint index, std::size_t size, const void* value);
void note_svm_pointer(cl_kernel kernel, cl_uint index, const void* pointer);
/// The program told the driver that the kernel follows pointers that are not arguments.
void note_indirect_use(cl_kernel kernel, bool is_indirect);
void note_clone(cl_kernel clone, cl_kernel original);
void note_sampler(const Dispatch& next, cl_sampler sampler);

/// Where the bytes of a captured memory are.
struct Origin {
  cl_mem object = nullptr;
  std::size_t offset = 0;
  const char* svm = nullptr;
};

/// Fills in the launch's arguments and memories, less their files, and gives each memory's origin. Throws Skip.
std::vector<Origin> describe_arguments(const Dispatch& next, cl_kernel kernel, captured::Launch& launch);

}  // namespace kernlap::capture::lift
