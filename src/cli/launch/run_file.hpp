#pragma once

#include <mutex>

#include "trace/writer.hpp"

namespace kernlap::cli {

/// The file for what `kernlap run` itself records. It is created when it is first needed. Thread-safe.
class RunFile {
 public:
  explicit RunFile(trace::Destination destination, trace::SizeLimit limit = {}, trace::Segmenting segmenting = {})
      : destination_(std::move(destination)), limit_(limit), segmenting_(segmenting) {}

  trace::File& get() {
    std::call_once(created_, [this] {
      file_ = std::make_unique<trace::File>(
          destination_, host_now(), trace::Process{.pid = static_cast<trace::Unsigned>(getpid()), .name = "kernlap"},
          limit_, segmenting_, trace::kRunFileExtension);
    });
    return *file_;
  }

  /// Call it once its writers have stopped.
  void finish() {
    if (file_) file_->mark_exited();
  }

 private:
  const trace::Destination destination_;
  const trace::SizeLimit limit_;
  const trace::Segmenting segmenting_;
  std::once_flag created_;
  std::unique_ptr<trace::File> file_;
};

}  // namespace kernlap::cli
