#pragma once

#include <filesystem>
#include <string_view>

namespace kernlap {

/// A regular file's contents, for reading.
class MappedFile {
 public:
  /// Throws Error, naming the file.
  explicit MappedFile(const std::filesystem::path& path);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  std::string_view text() const { return text_; }
  /// Takes a part of the text out of the process's memory until it is next read.
  void release(std::string_view part) const;

 private:
  std::string_view text_;
};

}  // namespace kernlap
