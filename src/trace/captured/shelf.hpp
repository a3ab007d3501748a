// Reads a trace's captures, which may be damaged or come from anyone.
#pragma once

#include <filesystem>
#include <memory>

#include "base/mapped_file.hpp"
#include "trace/captured/launch.hpp"

namespace kernlap::captured {

/// Failures throw Error, which names the file. No link inside the folder is followed.
class Shelf {
 public:
  explicit Shelf(const std::filesystem::path& trace) : folder_(trace / kFolder) {}

  /// Those of the captures' JSON files.
  std::vector<std::string> names() const;
  /// Its parts fit together, and its files are there, with the right sizes.
  Launch read(const std::string& name) const;

  std::filesystem::path path_of(const std::string& data_file) const { return folder_ / kDataFolder / data_file; }
  /// For a file that a launch from `read` names. Its contents are checked against its name.
  std::unique_ptr<MappedFile> open(const std::string& data_file) const;

 private:
  std::filesystem::path folder_;
};

}  // namespace kernlap::captured
