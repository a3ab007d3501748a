// The fake driver's handles. One mutex guards all of their state.
#pragma once

#include <cstring>
#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/clock.hpp"
#include "record/capture/entry_points.hpp"

namespace kernlap::fake {

const cl_icd_dispatch& dispatch_table();

/// Every entry point begins by taking this lock.
std::unique_lock<std::mutex> enter();

/// What tests can ask for through the extension function clCounterFAKE: "events" (live), "most_events", "flushes",
/// "finishes", "status_queries", "complete_queries", "given_events" (by enqueues), "queues_made".
long& counter(const std::string& name);

/// The loader needs the table first, so handles have no virtual functions.
struct Object {
  const cl_icd_dispatch* dispatch = &dispatch_table();
  cl_uint references = 1;
};

/// Live handles are listed, to refuse the others.
void list_handle(const void* handle, bool live);
bool is_live(const void* handle);

template <class Handle>
Handle* created(Handle* handle, cl_int* error) {
  list_handle(handle, true);
  if (error != nullptr) *error = CL_SUCCESS;
  return handle;
}

inline std::nullptr_t refused(cl_int status, cl_int* error) {
  if (error != nullptr) *error = status;
  return nullptr;
}

template <class Handle>
void drop(Handle* handle) {
  if (handle == nullptr || --handle->references > 0) return;
  list_handle(handle, false);
  delete handle;
}

/// A counted reference from one object to another.
template <class Handle>
class Reference {
 public:
  explicit Reference(Handle* handle = nullptr) : handle_(handle) {
    if (handle != nullptr) ++handle->references;
  }
  Reference(const Reference& other) : Reference(other.handle_) {}
  Reference& operator=(Reference other) {
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~Reference() { drop(handle_); }

  Handle* get() const { return handle_; }
  Handle* operator->() const { return handle_; }

 private:
  Handle* handle_;
};

/// The reply of a clGet*Info function.
struct Reply {
  std::size_t capacity;
  void* value;
  std::size_t* size_out;

  cl_int bytes(std::span<const std::byte> data) const {
    if (value != nullptr && capacity < data.size()) return CL_INVALID_VALUE;
    if (value != nullptr && !data.empty()) std::memcpy(value, data.data(), data.size());
    if (size_out != nullptr) *size_out = data.size();
    return CL_SUCCESS;
  }
  template <class Value>
  cl_int of(const Value& data) const {
    return bytes(std::as_bytes(std::span(&data, 1)));
  }
  cl_int text(const std::string& data) const { return bytes(std::as_bytes(std::span(data.c_str(), data.size() + 1))); }
};

void install_resources(cl_icd_dispatch& table);
void install_commands(cl_icd_dispatch& table);
void* command_extension(std::string_view name);
void* vendor_extension(std::string_view name);

using Callback = std::pair<void(CL_CALLBACK*)(cl_event, cl_int, void*), void*>;

}  // namespace kernlap::fake

// NOLINTBEGIN(readability-identifier-naming): OpenCL's headers chose these names.
struct _cl_platform_id : kernlap::fake::Object {};

struct _cl_device_id : kernlap::fake::Object {
  int index = 0;
  kernlap::Nanoseconds free_at = 0;
};

struct _cl_context : kernlap::fake::Object {};

struct _cl_command_queue : kernlap::fake::Object {
  kernlap::fake::Reference<_cl_context> context;
  cl_device_id device = nullptr;
  cl_command_queue_properties properties = 0;
  std::vector<cl_queue_properties> property_list;
  std::map<long, cl_event> unfinished;  ///< By number.
  std::vector<cl_event> unflushed;
  bool just_flushed = false;
  bool is_recording = false;  ///< As one of Qualcomm's.
};

struct _cl_command_buffer_khr : kernlap::fake::Object {
  kernlap::fake::Reference<_cl_command_queue> queue;  ///< The first, on which it runs.
  bool is_refused = false;                            ///< At its first enqueue, if it was made with properties.
};

struct _cl_mem : kernlap::fake::Object {
  std::size_t size = 0;
  cl_mem_flags flags = 0;
  kernlap::fake::Reference<_cl_mem> parent;
  void* host = nullptr;
  cl_context context = nullptr;
  cl_mem_object_type type = CL_MEM_OBJECT_BUFFER;
};

struct _cl_program : kernlap::fake::Object {};

struct _cl_kernel : kernlap::fake::Object {
  kernlap::fake::Reference<_cl_program> program;
  std::string name;
  kernlap::Nanoseconds duration = 0;
  cl_uint arguments = 0;  ///< As many as have been set.
};

struct _cl_event : kernlap::fake::Object {
  kernlap::fake::Reference<_cl_command_queue> queue;  ///< Null for a user event.
  cl_context context = nullptr;
  std::vector<cl_ulong> scripted_stamps;  ///< From the extension function clSetStampsFAKE.
  long number = 0;
  bool is_barrier = false;
  kernlap::Nanoseconds duration = 0;
  kernlap::Nanoseconds queued = 0;  ///< Host times.
  kernlap::Nanoseconds start = 0;
  std::optional<kernlap::Nanoseconds> end;  ///< Known once nothing blocks it.
  cl_int outcome = CL_COMPLETE;
  bool done = false;
  int blockers = 0;
  std::vector<std::pair<cl_event, bool>> dependents;  ///< With whether a failure reaches them.
  std::vector<kernlap::fake::Callback> callbacks;

  _cl_event();
  _cl_event(const _cl_event&) = delete;
  _cl_event& operator=(const _cl_event&) = delete;
  ~_cl_event();
};
// NOLINTEND(readability-identifier-naming)
