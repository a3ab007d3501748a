#pragma once

#include <utility>

#include "kernlap/api.h"

namespace kernlap {

namespace detail {
// Each adds a reference, throwing Error for an invalid object, or drops one.
KERNLAP_API void count_reference(cl_device_id raw, bool add);
KERNLAP_API void count_reference(cl_context raw, bool add);
KERNLAP_API void count_reference(cl_command_queue raw, bool add);
KERNLAP_API void count_reference(cl_mem raw, bool add);
KERNLAP_API void count_reference(cl_program raw, bool add);
KERNLAP_API void count_reference(cl_kernel raw, bool add);
KERNLAP_API void count_reference(cl_event raw, bool add);
}  // namespace detail

/// One counted reference to an OpenCL object, or none. Raw is any of the handle types above.
template <class Raw>
class Handle {
 public:
  Handle() = default;
  Handle(const Handle& other) : Handle(retain(other.raw_)) {}
  Handle(Handle&& other) noexcept : raw_(std::exchange(other.raw_, nullptr)) {}
  Handle& operator=(Handle other) noexcept {
    std::swap(raw_, other.raw_);
    return *this;
  }
  ~Handle() {  // NOLINT(bugprone-exception-escape): only adding a reference throws.
    if (raw_ != nullptr) detail::count_reference(raw_, false);
  }

  /// Adds a reference of its own; the caller keeps theirs.
  static Handle retain(Raw raw) {
    if (raw != nullptr) detail::count_reference(raw, true);
    return Handle(raw);
  }
  /// Takes over the caller's reference.
  static Handle adopt(Raw raw) { return Handle(raw); }

  Raw get() const { return raw_; }
  /// Gives up the reference to the caller.
  [[nodiscard]] Raw release() { return std::exchange(raw_, nullptr); }
  explicit operator bool() const { return raw_ != nullptr; }

 private:
  explicit Handle(Raw raw) : raw_(raw) {}

  Raw raw_ = nullptr;
};

}  // namespace kernlap
