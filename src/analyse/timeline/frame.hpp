#pragma once

#include <compare>
#include <cstdint>
#include <string>

namespace kernlap::timeline {

/// A place in a program. What is not known is empty or 0, and a frame with nothing known stands for any number.
struct Frame {
  std::string file = {};
  std::string function = {};
  std::uint64_t line = 0;
  std::string module = {};    ///< The path of its executable or library. A Python frame has none.
  std::uint64_t address = 0;  ///< In that, where there is no name.

  auto operator<=>(const Frame&) const = default;

  bool is_unknown() const { return module.empty() && function.empty(); }
  bool is_python() const { return module.empty() && !function.empty(); }

  /// "main (app.c:12)", "main (app)", "app+0x1234" or "(unknown)". With `whole_path`, the file has its folders.
  std::string text(bool whole_path = false) const;
  /// The function, or what stands for it.
  std::string name() const;
};

/// What follows the last "/".
inline std::string_view base_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

}  // namespace kernlap::timeline
