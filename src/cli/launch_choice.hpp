// The command line's words for a launch and for its sizes.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace kernlap::cli {

/// KERNEL or KERNEL:N.
struct LaunchChoice {
  /// Throws Error, naming `option`.
  static LaunchChoice parse(std::string_view option, const std::string& text);

  bool names(const std::string& name) const;

  std::string kernel;        ///< A "*" in it stands for any text.
  std::uint64_t number = 0;  ///< From 1, or 0 if none was given.
};

/// "16x16", "16,16" or "256". Throws Error, naming `option`.
std::vector<std::size_t> parse_sizes(std::string_view option, const std::string& text);

}  // namespace kernlap::cli
