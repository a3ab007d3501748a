#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.hpp"

namespace kernlap {

/// `text` with control characters and invalid UTF-8 spelled as escapes, apart from the ASCII characters in `keep`.
std::string printable(std::string_view text, std::string_view keep = {});

/// The number of terminal columns that valid UTF-8 takes.
std::size_t display_width(std::string_view text);

/// Only ASCII letters change.
std::string lower_case(std::string text);

/// Three significant digits and a unit: "999ns", "1.25ms".
std::string format_duration(Nanoseconds duration);

/// Three significant digits and a decimal unit: "4B", "1.05MB".
std::string format_bytes(double bytes);

/// "1 kernel", "2 kernels".
std::string counted(std::uint64_t count, std::string_view noun);

std::string joined(const std::vector<std::string>& texts, std::string_view separator);

/// `text` as one word of a shell command.
std::string shell_word(std::string_view text);

/// Inside a catch block: the message of whatever was caught.
std::string describe_current_exception();

/// The system's description of an errno value.
std::string describe_errno(int number);

}  // namespace kernlap
