// A capture's memory and arguments, on a device. Failures throw Error.
#pragma once

#include "kernlap/device.hpp"
#include "replay/job/job.hpp"
#include "trace/captured/shelf.hpp"

namespace kernlap::replay {

/// The launch itself failed, and the device may be of no more use to this process.
class DeviceLost : public Error {
 public:
  using Error::Error;
};

/// One memory's contents as captured. `after` is null if there are none.
struct Contents {
  std::shared_ptr<MappedFile> before;
  std::shared_ptr<MappedFile> after;
};

std::vector<Contents> open_contents(const captured::Shelf& shelf, const captured::Launch& launch);

/// It frees nothing, since it lasts as long as its process.
class Stage {
 public:
  /// The memories hold nothing until they are restored. A launch that outlasts `time_limit` seconds raises SIGALRM.
  Stage(const Device& on, const captured::Launch& what, std::vector<Contents> with, unsigned time_limit);

  const Device& device;
  const captured::Launch& launch;
  const std::vector<Contents> contents;

  void bind(cl_kernel kernel) const;
  /// For one that is restored again and again.
  void restore(std::size_t memory) const;
  void restore_all() const;
  std::string read(std::size_t memory) const;

  /// Waits for it, and gives its time, or -1 if the driver gave none.
  Nanoseconds run(cl_kernel kernel, const Sizes& global, const Sizes& local, const Sizes& offset) const;
  cl_command_queue queue() const { return queue_; }

 private:
  struct Allocation {
    cl_mem object = nullptr;
    char* svm = nullptr;
  };

  Allocation allocate(const captured::Memory& memory) const;
  void upload(std::size_t memory) const;
  void* make_handle(const captured::Argument& argument) const;

  unsigned time_limit_;
  cl_command_queue queue_ = nullptr;
  std::vector<Allocation> allocations_;
  /// A GPU's own copies of buffers' first contents, which are faster to restore from. Null where there is no room.
  mutable std::map<std::size_t, Buffer> spares_;
  std::vector<void*> handles_;  ///< For each argument: its memory object, SVM pointer or sampler.
};

}  // namespace kernlap::replay
