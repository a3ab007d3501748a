#include "analyse/report/module_path.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace kernlap::analysis {
namespace {

/// Real modules nest about ten deep. The rest of a longer path stays in one part.
constexpr std::size_t kDeepestModule = 32;

std::string_view without_last_digits(std::string_view text) {
  return text.substr(0, text.find_last_not_of("0123456789") + 1);
}

}  // namespace

ModulePath split_module_path(std::string_view text) {
  const char separator = text.find('/') != std::string_view::npos ? '/' : '.';
  ModulePath path;
  while (!text.empty()) {
    const std::string_view part = path.size() < kDeepestModule ? text.substr(0, text.find(separator)) : text;
    text.remove_prefix(std::min(part.size() + 1, text.size()));
    if (part.empty()) continue;
    if (!path.empty() && without_last_digits(part).empty()) {
      path.back().append(".").append(part);
    } else if (!path.empty() && part.starts_with(path.back()) && part.substr(path.back().size()).starts_with('.')) {
      path.back() = part;  // PyTorch writes a Sequential's name twice: /layer1/layer1.0/conv1.
    } else {
      path.emplace_back(part);
    }
  }
  return path;
}

std::string_view without_number(std::string_view part) {
  const std::string_view rest = without_last_digits(part);
  if (rest.empty()) return rest;
  const bool is_numbered = rest.size() < part.size() && (rest.ends_with('.') || rest.ends_with('_'));
  return is_numbered ? rest.substr(0, rest.size() - 1) : part;
}

ModulePath without_numbers(ModulePath path) {
  for (std::string& part : path) part.resize(without_number(part).size());
  return path;
}

void widen_pattern(ModulePath& pattern, const ModulePath& sibling) {
  for (std::size_t index = 0; index < pattern.size(); ++index) {
    std::string& part = pattern[index];
    if (part == sibling[index]) continue;
    part.erase(std::ranges::mismatch(part, sibling[index]).in1, part.end());
    part.resize(std::max(without_last_digits(part).size(), without_number(sibling[index]).size()));
    part += '*';
  }
}

std::string path_text(const ModulePath& path) { return fmt::format("{}", fmt::join(path, "/")); }

}  // namespace kernlap::analysis
