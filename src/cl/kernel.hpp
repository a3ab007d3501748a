#pragma once

#include <mutex>

#include "kernlap/queue.hpp"

namespace kernlap {

struct Kernel::Shared {
  Handle<cl_kernel> kernel;
  std::string name;
  std::size_t fewest_arguments = 0;
  std::mutex arguments_mutex;  ///< Held from setting the arguments until the launch is enqueued.
};

/// Throws Error, naming `kernel`, for a malformed range.
void check_range(const Range& range, std::string_view kernel);

/// As clEnqueueNDRangeKernel.
std::int32_t enqueue_range(cl_command_queue queue, cl_kernel kernel, const Range& range,
                           std::span<const cl_event> waits, cl_event* event);

}  // namespace kernlap
