#include "base/options.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.hpp"
#include "kernlap/error.hpp"

namespace kernlap {

Options::Options(Pairs pairs, const std::vector<std::string>& known_keys) : pairs_(std::move(pairs)) {
  for (const auto& [key, value] : pairs_) {
    if (std::ranges::count(known_keys, key) == 0)
      throw Error(fmt::format("there is no option '{}'. There are: {}", key, fmt::join(known_keys, ", ")));
  }
}

std::vector<std::string> Options::all(std::string_view key) const {
  std::vector<std::string> values;
  for (const auto& [own, value] : pairs_) {
    if (own == key) values.push_back(value);
  }
  return values;
}

std::optional<std::string> Options::last(std::string_view key) const {
  const std::vector<std::string> values = all(key);
  return values.empty() ? std::nullopt : std::optional(values.back());
}

std::size_t Options::position_in(const std::vector<std::string>& words, const std::string& word, std::string_view key) {
  const auto found = std::ranges::find(words, lower_case(word));
  if (found == words.end())
    throw Error(fmt::format("the option '{}' is '{}', and must be one of: {}", key, word, fmt::join(words, ", ")));
  return found - words.begin();
}

std::optional<std::size_t> Options::choice(std::string_view key, const std::vector<std::string>& words) const {
  const std::optional<std::string> word = last(key);
  return word ? std::optional(position_in(words, *word, key)) : std::nullopt;
}

bool Options::flag(std::string_view key) const { return choice(key, {"0", "1", "false", "true"}).value_or(0) % 2 == 1; }

}  // namespace kernlap
