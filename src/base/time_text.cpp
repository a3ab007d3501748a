#include "base/time_text.hpp"

#include <fmt/format.h>

#include <charconv>
#include <cmath>
#include <map>

#include "base/text.hpp"
#include "kernlap/error.hpp"

namespace kernlap {
namespace {

/// 0 for what is no unit.
double nanoseconds_in(std::string_view unit) {
  static const std::map<std::string_view, double> kUnits{
      {"ns", 1},      {"nsec", 1},          {"nanosecond", 1}, {"us", 1e3},   {"\u00b5s", 1e3},     {"\u03bcs", 1e3},
      {"usec", 1e3},  {"microsecond", 1e3}, {"ms", 1e6},       {"msec", 1e6}, {"millisecond", 1e6}, {"s", 1e9},
      {"sec", 1e9},   {"second", 1e9},      {"m", 60e9},       {"min", 60e9}, {"minute", 60e9},     {"h", 3600e9},
      {"hr", 3600e9}, {"hour", 3600e9}};
  if (!kUnits.contains(unit) && unit.size() > 2 && unit.ends_with('s')) unit.remove_suffix(1);
  return kUnits.contains(unit) ? kUnits.at(unit) : 0;
}

}  // namespace

Nanoseconds parse_time(std::string_view option, const std::string& text) {
  constexpr double kLongest = 1e18;
  const auto refusal = [&](std::string_view cause) {
    return Error(fmt::format("{} {}: {}. Write a time such as 200ms, 1.5s or 2min.", option, shell_word(text), cause));
  };
  std::string bare = lower_case(text);
  std::erase(bare, ' ');
  std::string_view rest = bare;
  const bool is_negative = rest.starts_with('-');
  if (is_negative || rest.starts_with('+')) rest.remove_prefix(1);
  double total = 0;
  do {
    double number = 0;
    const auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), number);
    if (error != std::errc() || !(number >= 0)) throw refusal("it must be a number and a unit");
    rest.remove_prefix(end - rest.data());
    const std::string_view unit = rest.substr(0, rest.find_first_of("0123456789."));
    if (nanoseconds_in(unit) == 0 && !(number == 0 && rest.empty()))
      throw refusal(unit.empty() ? "it needs a unit" : "its unit is not known");
    total += number * nanoseconds_in(unit);
    rest.remove_prefix(unit.size());
  } while (!rest.empty());
  if (!(total <= kLongest)) throw refusal("it is too long");
  return std::llround(is_negative ? -total : total);
}

}  // namespace kernlap
