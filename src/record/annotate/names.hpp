// The names of ranges, in bounded memory however many a program makes up. Thread-safe. What is returned lives for good.
#pragma once

#include <array>
#include <cstdint>
#include <string>

namespace kernlap::annotate {

/// A name under a parent label, and the recorder's label for the two.
struct Path {
  std::uint64_t label = 0;
  std::uint64_t parent = 0;
  std::string name;
};

/// One thread's way to paths. It takes a lock only for those that it has not met lately.
class PathCache {
 public:
  /// The result has another name if there have been too many like this one.
  const Path& find(std::uint64_t parent, std::string_view name);

 private:
  std::array<const Path*, 512> recent_{};
};

/// A handle for a string that the program registers, which is the same for the same text. It begins as ITT's handles
/// do.
struct Registered {
  const char* text = nullptr;
  std::array<void*, 4> reserved{};
};
const Registered* register_string(std::string_view text);

inline std::string_view view_of(const char* text) { return text != nullptr ? text : ""; }
inline std::string_view view_of(const Registered* handle) { return handle != nullptr ? view_of(handle->text) : ""; }

}  // namespace kernlap::annotate
