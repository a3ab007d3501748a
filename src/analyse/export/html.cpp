#include "analyse/export/html.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "analyse/export/page_histograms.hpp"
#include "analyse/export/page_json.hpp"
#include "analyse/export/page_timeline.hpp"
#include "analyse/report/flames.hpp"
#include "analyse/report/model_report.hpp"
#include "analyse/report/overview.hpp"

namespace kernlap::exporter {
namespace {

using analysis::Subject;

constexpr std::string_view kPageFrame =
#include "report.html.inc"
    ;
constexpr std::string_view kPageStyle =
#include "report.css.inc"
    ;
// They make one module, in which each file may use those before it.
// clang-format off
constexpr std::string_view kPageScript =
#include "elements.js.inc"
#include "format.js.inc"
#include "tables.js.inc"
#include "roofline.js.inc"
#include "flames.js.inc"
#include "timeline_rows.js.inc"
#include "timeline_paint.js.inc"
#include "timeline.js.inc"
#include "sections.js.inc"
    ;
// clang-format on

std::string page_report(const analysis::Run& run, Subject subject) {
  return page::object({{"report", page::report(analysis::report(run, subject))},
                       {"histograms", page::histograms(run.timeline, subject)}});
}

/// [[path, its parent's path]]. A name may hold "/", so the page cannot tell a parent from the path.
std::string page_parents(const timeline::Timeline& timeline) {
  std::map<std::string, std::string> parents;
  for (const timeline::Process& process : timeline.processes) {
    for (timeline::Index label = 0; label < process.labels.size(); ++label) {
      const timeline::Index parent = process.labels[label].parent;
      if (parent != timeline::kNone) parents.emplace(process.path_of(label), process.path_of(parent));
    }
  }
  return page::array(parents, [](const auto& entry) {
    return fmt::format("[{},{}]", page::string(entry.first), page::string(entry.second));
  });
}

/// A frame is [its text, that with its whole path], and a path is [device time, idle time, frames].
std::string page_stacks(const analysis::Run& run) {
  if (!run.timeline.has_stacks()) return "null";
  const analysis::Flames flames = analysis::flames(run);
  const auto frame_json = [](const timeline::Frame& frame) {
    return fmt::format("[{},{}]", page::string(frame.text()), page::string(frame.text(true)));
  };
  const auto path_json = [](const auto& path) {
    return fmt::format("[{},{},[{}]]", path.second.device, path.second.idle, fmt::join(path.first, ","));
  };
  return page::object(
      {{"frames", page::array(flames.frames, frame_json)},
       {"paths", page::array(flames.paths, path_json)},
       {"sites", page::report(analysis::report(run, Subject::site))},
       {"gaps", run.timeline.is_sampled() ? "null" : page::report(analysis::report(run, Subject::gap))}});
}

std::string page_explanation(const analysis::Run& run, const analysis::Explanation& explanation) {
  const auto time = [](std::optional<Nanoseconds> value) { return value ? page::cell(*value) : "null"; };
  // One for each row of the table, which leaves out the processes in which nothing repeats.
  std::vector<std::string> latencies;
  for (const analysis::ProcessRun& part : run.processes) {
    std::vector<Nanoseconds> durations(part.iterations().size());
    std::ranges::transform(part.iterations(), durations.begin(), &analysis::Interval::length);
    if (!durations.empty()) latencies.push_back(page::histogram(durations));
  }
  const auto sites_json = [](const std::vector<timeline::Frame>& sites) {
    return page::array(sites, [](const timeline::Frame& site) { return page::string(site.text(true)); });
  };
  return page::object({{"wall", time(explanation.wall)},
                       {"account", page::table(explanation.account)},
                       {"phases", page::table(explanation.phases)},
                       {"span", time(explanation.span)},
                       {"busy", time(explanation.busy)},
                       {"overhead", time(explanation.overhead)},
                       {"devices", page::table(explanation.devices)},
                       {"iterations", page::table(explanation.iterations)},
                       {"latencies", page::array(latencies, std::identity())},
                       {"findings", page::table(explanation.findings)},
                       {"sites", page::array(explanation.sites, sites_json)},
                       {"hint", page::string(explanation.hint)},
                       {"pathTotals", page::table(explanation.path_totals)}});
}

std::string page_comparison(const Baseline& baseline, const analysis::Run& run) {
  const auto compared = [&](Subject subject) {
    const analysis::RunSummary after = analysis::summarise_run(run, subject);
    const analysis::Comparison comparison = analysis::compare({&baseline.summaries.at(subject), 1}, {&after, 1});
    return page::object({{"table", page::table(comparison.table)},
                         {"totals", page::table(comparison.totals)},
                         {"per", page::string(comparison.total_unit)},
                         {"warnings", page::array(comparison.warnings, page::string)}});
  };
  return page::object({{"before", page::string(baseline.name)},
                       {"kernels", compared(Subject::kernel)},
                       {"layers", compared(Subject::layer)},
                       {"transfers", compared(Subject::transfer)}});
}

std::string page_data(const timeline::Timeline& timeline, const PageOptions& options) {
  const analysis::Run run(timeline);
  const analysis::Overview overview = analysis::overview(run);
  analysis::Explanation explanation = analysis::explain(run);
  if (!options.has_build_logs) explanation.drop_build_logs();
  const std::optional<analysis::ModelReport> model = analysis::model_report(timeline);
  std::vector<std::string> warnings = overview.warnings;
  warnings.insert(warnings.end(), explanation.warnings.begin(), explanation.warnings.end());
  if (model) warnings.insert(warnings.end(), model->warnings.begin(), model->warnings.end());
  return page::object({{"version", page::string(KERNLAP_VERSION)},
                       {"name", page::string(options.name)},
                       {"span", page::cell(overview.span)},
                       {"calls", page::cell(overview.calls)},
                       {"commands", page::cell(overview.commands)},
                       {"processes", page::table(overview.processes)},
                       {"devices", page::table(overview.devices)},
                       {"warnings", page::array(warnings, page::string)},
                       {"explanation", page_explanation(run, explanation)},
                       {"kernels", page_report(run, Subject::kernel)},
                       {"transfers", page_report(run, Subject::transfer)},
                       {"api", page_report(run, Subject::api)},
                       {"tasks", page_report(run, Subject::task)},
                       {"queues", page_report(run, Subject::queue)},
                       {"builds", page_report(run, Subject::build)},
                       {"memory", page_report(run, Subject::memory)},
                       {"ranks", page_report(run, Subject::process)},
                       {"layers", page::report(analysis::report(run, Subject::layer))},
                       {"stacks", page_stacks(run)},
                       {"parents", page_parents(timeline)},
                       {"model", model ? page::report(*model) : "null"},
                       {"comparison", options.baseline ? page_comparison(*options.baseline, run) : "null"},
                       {"timeline", page::tracks(run, explanation, options.window)}});
}

}  // namespace

Baseline::Baseline(std::string trace_name, const timeline::Timeline& timeline) : name(std::move(trace_name)) {
  const analysis::Run run(timeline);
  for (const Subject subject : {Subject::kernel, Subject::layer, Subject::transfer})
    summaries.emplace(subject, analysis::summarise_run(run, subject));
}

void write_html(std::ostream& out, const timeline::Timeline& timeline, const PageOptions& options) {
  out << fmt::format(fmt::runtime(kPageFrame), fmt::arg("style", kPageStyle),
                     fmt::arg("data", page_data(timeline, options)), fmt::arg("script", kPageScript));
}

}  // namespace kernlap::exporter
