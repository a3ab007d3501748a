#include "base/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <span>

namespace kernlap {
namespace {

std::string with_unit(double value, std::span<const std::string_view> units) {
  std::size_t unit = 0;
  for (; value >= 999.5 && unit + 1 < units.size(); ++unit) value /= 1000;
  int decimals = 0;
  if (unit > 0 && value < 99.95) decimals = value < 9.995 ? 2 : 1;
  return fmt::format("{:.{}f}{}", value, decimals, units[unit]);
}

}  // namespace

std::string printable(std::string_view text, std::string_view keep) {
  // fmt escapes as for a quoted string. Nothing here is quoted, so quotes and backslashes go around it.
  const std::string verbatim = std::string(keep) + "\"\\";
  std::string result;
  while (!text.empty()) {
    const std::size_t length = std::min(text.find_first_of(verbatim), text.size());
    const std::string quoted = fmt::format("{:?}", text.substr(0, length));
    result.append(quoted, 1, quoted.size() - 2);
    result += text.substr(length, 1);
    text.remove_prefix(std::min(length + 1, text.size()));
  }
  return result;
}

std::size_t display_width(std::string_view text) {
  // fmt pads by display width, so the padding that it adds reveals the width.
  const std::size_t field = 2 * text.size() + 1;
  return field + text.size() - fmt::formatted_size("{:{}}", text, field);
}

std::string lower_case(std::string text) {
  for (char& c : text) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return text;
}

std::string format_duration(Nanoseconds duration) {
  constexpr std::array<std::string_view, 4> kUnits{"ns", "us", "ms", "s"};
  return with_unit(static_cast<double>(duration), kUnits);
}

std::string format_bytes(double bytes) {
  constexpr std::array<std::string_view, 6> kUnits{"B", "kB", "MB", "GB", "TB", "PB"};
  return with_unit(bytes, kUnits);
}

std::string counted(std::uint64_t count, std::string_view noun) {
  const std::string_view plural = noun.ends_with('s') || noun.ends_with("ch") ? "es" : "s";
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : plural);
}

}  // namespace kernlap
