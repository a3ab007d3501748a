// A profile as text and as JSON.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "kernlap/profiler.hpp"

namespace kernlap {
namespace {

using Json = nlohmann::ordered_json;

ProfileNode converted(const ProfileNode& node, Units units) {
  ProfileNode result{node.name, node.unit.empty() ? "" : in_units({"", {}, node.unit}, units).unit};
  for (const double sample : node.samples)
    result.samples.push_back(in_units({"", sample, node.unit}, units).value.value_or(0));
  return result;
}

/// At least three significant digits, and no exponent.
std::string number(double value) {
  const bool is_plain = value == std::trunc(value) || !std::isfinite(value);
  return fmt::format("{:.{}f}", value,
                     is_plain ? 0 : std::clamp(2 - static_cast<int>(std::floor(std::log10(std::abs(value)))), 0, 12));
}

using Line = std::array<std::string, 7>;

void add_lines(std::vector<Line>& lines, const ProfileNode& raw, Units units, std::size_t depth) {
  const ProfileNode node = converted(raw, units);
  Line& line = lines.emplace_back(Line{std::string(2 * depth, ' ') + printable(node.name)});
  if (const std::optional<Statistics> figures = node.statistics()) {
    const std::optional<double> deviation = figures->relative_deviation;
    line = {line[0],
            number(figures->median),
            number(figures->mean),
            number(figures->min),
            number(figures->max),
            deviation ? fmt::format("{:.1f}%", 100 * *deviation) : "-",
            printable(node.unit)};
  } else if (!node.unit.empty()) {
    line[1] = "unavailable";
  }
  for (const ProfileNode& child : raw.children) add_lines(lines, child, units, depth + 1);
}

Json json_of(const ProfileNode& raw, Units units) {
  const ProfileNode node = converted(raw, units);
  const std::optional<Statistics> figures = node.statistics();
  const auto figure = [&](double Statistics::* member) { return figures ? Json(*figures.*member) : Json(); };
  Json json{{"name", node.name}};
  if (!node.unit.empty() || figures) {
    json.update(
        {{"unit", node.unit},
         {"available", figures.has_value()},
         {"min", figure(&Statistics::min)},
         {"max", figure(&Statistics::max)},
         {"mean", figure(&Statistics::mean)},
         {"median", figure(&Statistics::median)},
         {"relative_deviation", figures && figures->relative_deviation ? Json(*figures->relative_deviation) : Json()},
         {"samples", node.samples}});
  }
  for (const ProfileNode& child : raw.children) json["children"].push_back(json_of(child, units));
  return json;
}

}  // namespace

std::string Profile::text(Units units) const {
  std::vector<Line> lines{{counted(iterations, "iteration"), "median", "mean", "min", "max", "rsd", "unit"}};
  for (const ProfileNode& instrument : instruments) add_lines(lines, instrument, units, 0);
  std::array<std::size_t, 6> widths{};
  for (const Line& line : lines) {
    for (std::size_t i = 0; i < widths.size(); ++i) widths[i] = std::max(widths[i], display_width(line[i]));
  }
  std::string text;
  for (const Line& line : lines) {
    text += fmt::format("{:{}}", line[0], widths[0]);
    for (std::size_t i = 1; i < widths.size(); ++i) text += fmt::format("{:>{}}", line[i], widths[i] + 2);
    text += "  " + line[6];
    text.erase(text.find_last_not_of(' ') + 1).push_back('\n');
  }
  for (const auto& [subject, facts] : header) {
    text += fmt::format("\n{}\n", printable(subject));
    for (const auto& [key, value] : facts) text += fmt::format("  {}: {}\n", printable(key), printable(value));
  }
  return text;
}

std::string Profile::json(Units units) const {
  Json document{{"iterations", iterations}, {"instruments", Json::array()}, {"header", header}};
  for (const ProfileNode& instrument : instruments) document["instruments"].push_back(json_of(instrument, units));
  return document.dump(2, ' ', true, Json::error_handler_t::replace) + '\n';
}

}  // namespace kernlap
