// Thin, copyable and thread-safe views of OpenCL objects. Each takes and gives raw handles, to mix with other
// libraries. Failures throw Error. One that has been moved from may only be assigned to.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "kernlap/error.hpp"
#include "kernlap/handle.hpp"

namespace kernlap {

using Buffer = Handle<cl_mem>;
using Program = Handle<cl_program>;

/// Copies share the OpenCL kernel, and a lock that keeps launches from mixing their arguments. Each `retain` makes
/// a new lock.
class KERNLAP_API Kernel {
 public:
  Kernel(const Program& program, const std::string& name);
  static Kernel retain(cl_kernel kernel);

  const std::string& name() const;
  cl_kernel get() const;

 private:
  friend class Queue;
  struct Shared;
  explicit Kernel(Handle<cl_kernel> kernel);

  std::shared_ptr<Shared> shared_;
};

struct DeviceInfo {
  cl_device_id id = nullptr;
  std::string name;
  std::string platform;
  bool is_gpu = false;
};

/// Every device, in the order of `kernlap doctor`.
KERNLAP_API std::vector<DeviceInfo> list_devices();

/// A device with a context. Copies share both, and the programs built so far.
class KERNLAP_API Device {
 public:
  /// `choice` is an index into list_devices(), or part of a platform's or device's name in any case. Empty is the
  /// first GPU, or else the first device. Each call makes a new context.
  static Device select(std::string_view choice = {});
  static Device retain(cl_context context, cl_device_id device);

  const DeviceInfo& info() const;
  cl_device_id get() const { return info().id; }
  cl_context context() const;

  /// Blocks, and builds each pair of source and options once. A failure's message holds the build log.
  Program build(const std::string& source, const std::string& options = {}) const;

  /// A read-write buffer, filled from `contents` if that is given.
  Buffer allocate(std::size_t bytes, const void* contents = nullptr) const;

 private:
  struct Shared;
  explicit Device(std::shared_ptr<Shared> shared) : shared_(std::move(shared)) {}

  std::shared_ptr<Shared> shared_;
};

}  // namespace kernlap
