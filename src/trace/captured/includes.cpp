#include "trace/captured/includes.hpp"

#include <algorithm>
#include <cctype>

namespace kernlap::captured {
namespace {

/// Takes any blanks, and then `word`, off the front.
bool take(std::string_view& line, std::string_view word) {
  line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
  if (!line.starts_with(word)) return false;
  line.remove_prefix(word.size());
  return true;
}

}  // namespace

std::vector<std::string_view> included_names(std::string_view source) {
  std::vector<std::string_view> names;
  take(source, "\xef\xbb\xbf");
  while (!source.empty()) {
    std::string_view line = source.substr(0, source.find('\n'));
    source.remove_prefix(std::min(line.size() + 1, source.size()));
    if (!take(line, "#") || !take(line, "include")) continue;
    const std::size_t end = take(line, "\"") ? line.find('"') : take(line, "<") ? line.find('>') : 0;
    if (end != 0 && end != std::string_view::npos) names.push_back(line.substr(0, end));
  }
  return names;
}

std::vector<std::string> option_words(std::string_view options) {
  std::vector<std::string> words(1);
  bool is_quoted = false;
  for (const char letter : options) {
    is_quoted ^= letter == '"';
    if (is_quoted || std::isspace(static_cast<unsigned char>(letter)) == 0) {
      words.back() += letter;
    } else if (!words.back().empty() && words.back() != "-I" && words.back() != "-D") {
      words.emplace_back();
    }
  }
  if (words.back().empty()) words.pop_back();
  return words;
}

}  // namespace kernlap::captured
