#pragma once

#include <atomic>
#include <filesystem>

namespace kernlap {

/// A file or folder that is removed, with all that it holds, when this goes. Thread-safe.
class TemporaryPath {
 public:
  explicit TemporaryPath(std::filesystem::path path);
  TemporaryPath(const TemporaryPath&) = delete;
  TemporaryPath& operator=(const TemporaryPath&) = delete;
  ~TemporaryPath();

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
  std::atomic<const char*>* listing_ = nullptr;
};

/// A new private folder. Throws Error.
TemporaryPath make_temporary_folder();

/// Makes the signals that end a process remove every TemporaryPath first. Only kernlap's own programs may call it.
void remove_temporary_paths_on_signals();

}  // namespace kernlap
