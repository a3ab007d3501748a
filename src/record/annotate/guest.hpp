// What every entry point of this library needs in order to leave its host as it was.
#pragma once

#include <cerrno>
#include <cstdint>
#include <exception>
#include <string_view>

namespace kernlap::annotate {

/// Whether `kernlap run` asked for this kind of annotation.
bool is_wanted(std::string_view kind) noexcept;
/// The same, and if it did, the recorder has now been started.
bool start_if_wanted(std::string_view kind) noexcept;

/// Runs our bookkeeping, which gives up if memory runs out, and keeps errno.
template <class Action>
void quietly(Action action) noexcept {
  const int saved = errno;
  try {
    action();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): a guest has nobody to tell.
  }
  errno = saved;
}

enum class Problem : std::uint8_t {
  extra_end,
  never_ended,
  too_deep,
  counter,
  too_many,
  no_ompt,
  ompt_disabled,
  own_ompt_tool,
  own_nvtx_tool
};

/// Stores a warning in the trace, the first time that the process has this problem. `example` names a range.
void warn(Problem problem, std::string_view example = {});

}  // namespace kernlap::annotate
