#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "replay/study/advice.hpp"
#include "replay/study/facts.hpp"
#include "replay/study/outputs.hpp"

namespace kernlap::replay {
namespace {

constexpr std::size_t kMostLines = 24;
constexpr std::size_t kMostLogLines = 40;

/// Without its indentation, and short enough for a terminal.
std::string excerpt_of(std::string_view line) {
  constexpr std::size_t kLongest = 100;
  line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
  std::string text(line.substr(0, kLongest));
  std::ranges::replace(text, '\t', ' ');
  return line.size() > kLongest ? text + "..." : text;
}

void print_facts(exporter::Terminal& out, const std::vector<Fact>& facts) {
  for (const Fact& fact : facts) out.paragraph(fact.text, fact.label + ": ");
}

/// Of the main files, and of the headers with lines that ran.
void print_paths(exporter::Terminal& out, const Study& study) {
  for (const SourceUnit& unit : study.sources) {
    if (unit.form != captured::Unit::Form::source) continue;
    for (const SourceFile& file : unit.files) {
      const bool has_run = study.line_source() != nullptr &&
                           std::ranges::count(study.line_source()->lines, file.name, &LineCounts::file) > 0;
      if (&file == unit.files.data() || has_run)
        out.line(fmt::format("{}: {}", file.name, shell_word(std::filesystem::proximate(file.path).string())));
    }
  }
}

void print_advice(exporter::Terminal& out, const Study& study) {
  int number = 0;
  for (const Advice& advice : advice_for(study)) {
    out.line("");
    out.paragraph(advice.text, fmt::format("{}. {}", ++number,
                                           advice.line != 0 ? fmt::format("{}:{}: ", advice.file, advice.line) : ""));
    if (const std::string_view text = study.text_of(advice.file, advice.line); !text.empty())
      out.line("  | " + excerpt_of(text));
  }
}

void print_lines(exporter::Terminal& out, const Study& study) {
  std::vector<const LineCounts*> lines;
  for (const LineCounts& line : study.line_source()->lines) {
    if (line.line != 0) lines.push_back(&line);
  }
  const std::size_t all = lines.size();
  std::ranges::stable_sort(lines, std::greater(), [&](const LineCounts* line) { return cost_of(study, *line); });
  lines.resize(std::min(all, kMostLines));
  std::ranges::sort(lines);
  out.line("");
  out.paragraph(caption_of_lines(study));
  constexpr std::string_view kRow = "{:>6} {:>6} {:>7} {:>5}  {}";
  for (std::string_view file; const LineCounts* line : lines) {
    if (std::exchange(file, line->file) != line->file)
      out.line(fmt::format(kRow, kLineHeadings[0], kLineHeadings[1], kLineHeadings[2], "line", file));
    const auto [runs, active, sectors] = cells_of(study, *line);
    out.line(fmt::format(kRow, runs, active, sectors, line->line, excerpt_of(study.text_of(line->file, line->line))));
  }
  if (all > lines.size())
    out.line(
        fmt::format("... and {} that cost less. -o FILE.html shows them all.", counted(all - lines.size(), "line")));
}

}  // namespace

void print_trials(exporter::Terminal& out, const Study& study) {
  if (study.is_sweep) out.report({"Candidates", table_of({&study, 1})});
  out.line("");
  out.line(fmt::format("{}, launch {}", study.launch.kernel, study.launch.number));
  print_facts(out, facts_of_trial(study));
  const std::vector<std::string_view> log = lines_of(study.trial().result.log);
  for (const std::string_view line : std::span(log).first(std::min(log.size(), kMostLogLines))) out.quote(line, 1);
  if (log.size() > kMostLogLines) out.line("  | ... The rest is in --format json.");
}

void print_limits(exporter::Terminal& out, const Study& study) {
  print_facts(out, facts_of_limits(study));
  print_paths(out, study);
  if (study.line_source() != nullptr) print_lines(out, study);
  print_advice(out, study);
  if (study.line_source() == nullptr || !advice_for(study).empty()) return;
  out.line("");
  out.paragraph(
      "kernlap finds none of the faults that it knows. --sweep tries other local sizes, and --source an edited copy.");
}

void print_summary(exporter::Terminal& out, std::span<const Study> studies) {
  const DeviceFacts& device = studies.front().trial().result.device;
  const bool has_one_device =
      std::ranges::all_of(studies, [&](const Study& it) { return it.trial().result.device.name == device.name; });
  out.report(
      {has_one_device && !device.name.empty() ? "Replays on " + printable(device.name) : "Replays", table_of(studies)});
  for (const Study& study : studies) {
    if (!study.checking || study.inspection) continue;
    out.line("");
    out.paragraph(facts_of_limits(study).front().text, printable(study.title()) + ": ");
    if (!study.checking->faults.empty()) print_advice(out, study);
  }
  out.line("");
  const auto sound =
      std::ranges::count_if(studies, [](const Study& it) { return it.trial().is_sound() && it.has_outputs(); });
  const Study* first = first_mismatch(studies);
  out.paragraph(fmt::format(
      "{} of {} match the program's output.{}{}", sound, studies.size(),
      first != nullptr ? " The first that differs is " + first->title() + "." : "",
      studies.front().inspection ? "" : " To see what limits one, add --kernel and its name from this table."));
}

}  // namespace kernlap::replay
