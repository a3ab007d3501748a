#pragma once

#include "trace/folder.hpp"

namespace kernlap::cli {

/// Claims `folder`, or if that is empty, the first free one that is named after `program`. Throws Error.
inline trace::Claim claim_trace(const std::filesystem::path& folder, const std::filesystem::path& program,
                                const std::optional<trace::Membership>& membership, bool replace) {
  if (!folder.empty()) return trace::Claim::take(folder, membership, replace);
  const std::string name = program.filename().string().substr(0, 200);
  for (unsigned number = 1;; ++number) {
    const std::string candidate = name + (number == 1 ? "" : '.' + std::to_string(number)) + ".kernlap";
    if (is_foreign(candidate.c_str())) continue;
    if (auto claim = trace::Claim::try_take(candidate, membership, replace)) return std::move(*claim);
  }
}

}  // namespace kernlap::cli
