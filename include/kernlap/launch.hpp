// What a kernel is launched with: its arguments and its range.
#pragma once

#include <cstdint>
#include <ranges>
#include <type_traits>

#include "kernlap/device.hpp"

namespace kernlap {

namespace detail {
struct ArgumentContents;
}

/// A `local` argument of this many bytes.
struct LocalMemory {
  std::size_t bytes = 0;
};

/// A kernel's argument, kept by value, because the launch may have to wait. It holds a reference to a buffer, but not
/// to a sampler.
class KERNLAP_API Argument {
 public:
  Argument(Buffer buffer) : buffer_(std::move(buffer)), size_(sizeof(cl_mem)) {}
  Argument(cl_mem buffer) : Argument(Buffer::retain(buffer)) {}
  Argument(cl_sampler sampler) : Argument(reinterpret_cast<std::uintptr_t>(sampler)) {}
  Argument(LocalMemory local) : size_(local.bytes) {}
  template <class Value>
    requires(std::is_trivially_copyable_v<Value> && !std::is_pointer_v<Value> && !std::is_array_v<Value> &&
             !std::ranges::borrowed_range<Value>)
  Argument(const Value& value) : bytes_(reinterpret_cast<const char*>(&value), sizeof value), size_(sizeof value) {}

  /// As clSetKernelArg. Throws Error.
  void set(cl_kernel kernel, std::uint32_t index) const;

 private:
  friend struct detail::ArgumentContents;

  Buffer buffer_;
  std::string bytes_;
  std::size_t size_;
};

/// One to three dimensions. `local` and `offset` are empty, or as long as `global`.
struct Range {
  std::vector<std::size_t> global = {};
  std::vector<std::size_t> local = {};
  std::vector<std::size_t> offset = {};
};

}  // namespace kernlap
