#include "cli/launch_choice.hpp"

#include <fmt/format.h>
#include <fnmatch.h>

#include <charconv>

#include "base/text.hpp"
#include "kernlap/error.hpp"

namespace kernlap::cli {

LaunchChoice LaunchChoice::parse(std::string_view option, const std::string& text) {
  const std::size_t colon = text.rfind(':');
  LaunchChoice choice{text.substr(0, colon)};
  const char* end = text.data() + text.size();
  const bool is_number_valid = colon == std::string::npos ||
                               (std::from_chars(&text[colon + 1], end, choice.number).ptr == end && choice.number > 0);
  if (is_number_valid && !choice.kernel.empty() && text.find('\n') == std::string::npos) return choice;
  throw Error(fmt::format("{} {} needs a kernel's name, such as blur, or blur:3 for its third launch.", option,
                          shell_word(text)));
}

bool LaunchChoice::names(const std::string& name) const { return fnmatch(kernel.c_str(), name.c_str(), 0) == 0; }

std::vector<std::size_t> parse_sizes(std::string_view option, const std::string& text) {
  std::vector<std::size_t> sizes;
  for (std::size_t start = 0, end = 0; end != std::string::npos; start = end + 1) {
    end = text.find_first_of("xX,", start);
    const char* last = text.data() + std::min(end, text.size());
    if (std::from_chars(text.data() + start, last, sizes.emplace_back()).ptr != last || sizes.back() == 0 ||
        sizes.size() > 3)
      throw Error(fmt::format("{} {} needs one to three lengths above 0, such as 16x16.", option, shell_word(text)));
  }
  return sizes;
}

}  // namespace kernlap::cli
