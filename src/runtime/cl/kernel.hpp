#pragma once

#include <array>
#include <mutex>
#include <span>

#include "kernlap/launch.hpp"

namespace kernlap {

struct Kernel::Shared {
  Handle<cl_kernel> kernel;
  std::string name;
  std::size_t fewest_arguments = 0;
  std::mutex arguments_mutex;  ///< Held from setting the arguments until the launch is enqueued.
};

/// Throws Error, naming `kernel`, for a malformed range.
void check_range(const Range& range, std::string_view kernel);

/// A range that check_range accepts, in one piece of memory.
class PackedRange {
 public:
  PackedRange() = default;
  explicit PackedRange(const Range& range);

  /// As clEnqueueNDRangeKernel.
  std::int32_t enqueue(cl_command_queue queue, cl_kernel kernel, std::span<const cl_event> waits,
                       cl_event* event) const;

 private:
  std::uint32_t dimensions_ = 0;
  bool has_local_ = false;
  bool has_offset_ = false;
  std::array<std::size_t, 3> global_{};
  std::array<std::size_t, 3> local_{};
  std::array<std::size_t, 3> offset_{};
};

}  // namespace kernlap
