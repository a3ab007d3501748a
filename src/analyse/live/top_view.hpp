#pragma once

#include "analyse/export/terminal.hpp"
#include "trace/reader.hpp"

namespace kernlap::live {

/// What `kernlap top` shows. It reads only the end of a trace, so its cost does not depend on the program's pace.
class TopView {
 public:
  explicit TopView(std::filesystem::path folder) : folder_(std::move(folder)) {}

  /// Each table has at most `rows`. Throws Error.
  void print(exporter::Terminal& out, std::size_t rows);

 private:
  std::filesystem::path folder_;
  trace::IndexCache cache_;
};

}  // namespace kernlap::live
