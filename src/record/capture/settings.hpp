// Reads what `kernlap run` has put in the environment, even after the program has cleared that.
#pragma once

#include <cstdint>
#include <cstdlib>

/// The value that one of kernlap's variables had when the process began, or null. Only the preloaded library has it.
extern "C" [[gnu::weak, gnu::visibility("default")]] const char* kernlap_preload_setting(const char* variable) noexcept;
/// The host time at which the program had been loaded, or the process forked.
extern "C" [[gnu::weak, gnu::visibility("default")]] std::int64_t kernlap_preload_start() noexcept;

namespace kernlap::capture {

/// Null if it is not set.
inline const char* setting(const char* variable) {
  const char* value = secure_getenv(variable);
  return value == nullptr && kernlap_preload_setting != nullptr ? kernlap_preload_setting(variable) : value;
}

/// 0 if it is not set.
inline std::uint64_t number_setting(const char* variable) {
  const char* value = setting(variable);
  return value != nullptr ? std::strtoull(value, nullptr, 10) : 0;
}

}  // namespace kernlap::capture
