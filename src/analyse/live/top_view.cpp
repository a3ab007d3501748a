#include "analyse/live/top_view.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "analyse/account/account.hpp"
#include "analyse/report/names.hpp"
#include "base/text.hpp"
#include "trace/folder.hpp"
#include "trace/live_trace.hpp"

namespace kernlap::live {
namespace {

using analysis::Cell;
using analysis::Subject;
using analysis::Unit;

constexpr Nanoseconds kLongestStretch = 10'000'000'000;
/// About 15,000 launches, which take 10 ms to read and account for.
constexpr std::size_t kMostRecords = 75'000;
constexpr Nanoseconds kLongSilence = 1'000'000'000;

std::string share_text(double part, double whole) {
  return exporter::format_cell(whole > 0 ? Cell(part / whole) : Cell(), Unit::fraction);
}

void print_heading(exporter::Terminal& out, const analysis::Overview& overview, const timeline::Outline& outline) {
  std::set<std::string> titles;
  for (const auto& row : overview.processes.rows)
    titles.insert(std::get<std::string>(row[overview.processes.column("title")]));
  const auto span = static_cast<double>(overview.span);
  out.paragraph(fmt::format(
      "{}{}, {} in: {} in the last {}{}", fmt::join(titles, ", "),
      outline.running > 1 ? " (" + counted(outline.running, "process") + ")" : "", format_duration(outline.end),
      counted(overview.commands, "command"), format_duration(overview.span),
      span > 0 ? fmt::format(", or {:.0f} a second", static_cast<double>(overview.commands) / span * 1e9) : ""));
  for (const auto& row : overview.devices.rows) {
    const std::optional<double> busy = analysis::number_in(row[overview.devices.column("busy_ns")]);
    out.paragraph(fmt::format("{}: {}", std::get<std::string>(row.front()),
                              busy                  ? "busy " + share_text(*busy, span)
                              : overview.is_sampled ? "busy time is unknown under --sample"
                                                    : "no command has times"));
  }
  out.iterations(overview.iterations);
}

void print_idle_causes(exporter::Terminal& out, const analysis::Run& run) {
  if (run.timeline.is_sampled()) return;
  std::array<std::pair<double, std::string_view>, analysis::kCauseCount> causes{};
  for (const analysis::ProcessRun& part : run.processes) {
    const analysis::Account account(part);
    for (const analysis::CauseTimes& phase : account.times()) {
      for (std::size_t cause = analysis::kDevice + 1; cause < causes.size(); ++cause)
        causes.at(cause) = {causes.at(cause).first + static_cast<double>(phase.at(cause)),
                            name_of(static_cast<analysis::Cause>(cause))};
    }
  }
  std::ranges::sort(causes, std::greater());
  const auto wall = static_cast<double>(run.wall());
  std::vector<std::string> parts;
  for (const auto& [time, name] : causes) {
    if (time > wall / 1000) parts.push_back(fmt::format("{} {}", name, share_text(time, wall)));
  }
  out.paragraph(parts.empty() ? "none" : fmt::format("{}", fmt::join(parts, ", ")), "Idle time, by cause: ");
}

/// Only where all processes are on this machine, whose clock says what time it is now.
void print_silence(exporter::Terminal& out, const timeline::Timeline& timeline) {
  const Nanoseconds now = host_now() - timeline.outline->origin;
  if (now - timeline.end() > kLongSilence)
    out.paragraph(fmt::format("Nothing has been recorded for {}. The figures are from before that.",
                              format_duration(now - timeline.end())));
  std::set<std::string> calls;
  for (const timeline::Process& process : timeline.processes) {
    for (const timeline::Thread& thread : process.threads) {
      if (process.is_running && thread.unreturned_function != timeline::kNone &&
          now - thread.unreturned_since > kLongSilence)
        calls.insert(fmt::format("{} for {}", process.functions[thread.unreturned_function],
                                 format_duration(now - thread.unreturned_since)));
    }
  }
  if (!calls.empty()) out.paragraph(fmt::format("{}", fmt::join(calls, ", ")), "Waiting in: ");
}

analysis::Report largest_first(analysis::Report report) {
  std::ranges::stable_sort(report.table.rows, std::greater(),
                           [self = report.table.column("self_ns")](const auto& row) { return row[self]; });
  report.title = "Layers, device time, by their own commands' (self)";
  report.table.hide({"data"});
  return report;
}

}  // namespace

void TopView::print(exporter::Terminal& out, std::size_t rows) {
  const timeline::Source source({&folder_, 1}, {.names_stacks = false, .cache = &cache_});
  const timeline::Outline& outline = source.outline();
  if (outline.processes == 0) return out.paragraph("The program has made no OpenCL call yet.");
  const Nanoseconds from =
      source.begin_before(std::max<Nanoseconds>(outline.end - kLongestStretch, 0), timeline::kLatest, kMostRecords);
  const timeline::Timeline timeline = source.load(source.excerpt(from, timeline::kLatest));
  const analysis::Run run(timeline, {.from = from, .may_be_empty = true});

  print_heading(out, analysis::overview(run), outline);
  print_idle_causes(out, run);
  out.paragraph(format_bytes(static_cast<double>(outline.held_bytes)), "Device memory held: ");
  if (trace::is_asked_to_pause(folder_)) out.paragraph("Recording is paused. `kernlap resume` starts it again.");
  if (outline.lost_records > 0)
    out.paragraph(fmt::format("{} lost. `kernlap report` says why.", counted(outline.lost_records, "record")));
  if (trace::other_hosts(folder_).empty()) print_silence(out, timeline);

  const analysis::Report layers = analysis::report(run, Subject::layer);
  const analysis::Report transfers = analysis::report(run, Subject::transfer);
  const bool has_layers =
      std::ranges::any_of(layers.table.rows, [](const auto& row) { return row.front() != Cell(analysis::kNoScope); });
  analysis::Report kernels = analysis::report(run, Subject::kernel);
  for (auto& row : kernels.table.rows) row[kernels.table.column("note")] = "";
  constexpr std::size_t kTransferRows = 2;
  out.report(kernels, has_layers ? rows / 2 : rows);
  if (has_layers) out.report(largest_first(layers), rows / 2);
  if (!transfers.table.rows.empty()) out.report(transfers, kTransferRows);
}

}  // namespace kernlap::live
