// What /proc says about a process. One that has gone, or is hidden from us, gives zeros and empty text.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "cli/launch/capture_environment.hpp"

namespace kernlap::cli {

class OtherProcess {
 public:
  explicit OtherProcess(pid_t pid);

  const std::string& name() const { return name_; }
  pid_t parent() const { return static_cast<pid_t>(field(4)); }
  /// In ticks since the machine started.
  std::uint64_t start_time() const { return field(22); }
  /// False for the kernel's threads, and for a process that has ended.
  bool has_memory() const { return field(23) != 0; }

  std::vector<std::string> arguments() const;
  /// The one that it started with. Nothing if we may not read it.
  std::optional<Environment> environment() const;

 private:
  /// By its number in proc(5).
  std::uint64_t field(std::size_t number) const { return number - 4 < fields_.size() ? fields_[number - 4] : 0; }

  pid_t pid_;
  std::string name_;
  std::vector<std::uint64_t> fields_;
};

std::vector<pid_t> all_processes();

}  // namespace kernlap::cli
