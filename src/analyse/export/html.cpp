#include "analyse/export/html.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "analyse/account/loop_tally.hpp"
#include "analyse/export/page_histograms.hpp"
#include "analyse/export/page_json.hpp"
#include "analyse/export/page_timeline.hpp"
#include "analyse/export/terminal.hpp"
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

constexpr std::array kComparedSubjects{Subject::kernel, Subject::layer, Subject::transfer};

/// [[path, its parent's path]]. A name may hold "/", so the page cannot tell a parent from the path.
class Parents : public analysis::Gatherer<std::string> {
 public:
  std::string finish() override {
    return page::array(parents_, [](const auto& entry) {
      return fmt::format("[{},{}]", page::string(entry.first), page::string(entry.second));
    });
  }

 private:
  void add_process(const analysis::ProcessRun& part) override {
    const timeline::Process& process = part.process;
    if (!process.slice.is_last()) return;
    for (timeline::Index label = 0; label < process.labels.size(); ++label) {
      const timeline::Index parent = process.labels[label].parent;
      if (parent != timeline::kNone) parents_.emplace(process.path_of(label), process.path_of(parent));
    }
  }

  std::map<std::string, std::string> parents_;
};

class Loops : public analysis::Fold {
 public:
  analysis::LoopTally tally;

 private:
  void add_process(const analysis::ProcessRun& part) override { tally.add(part); }
};

/// All that the page shows of a trace, from one time through it.
struct Answers {
  Answers(const analysis::Survey& survey, bool is_compared) {
    std::vector<analysis::Fold*> folds{overview.get(), explanation.get(), &parents, &loops};
    const auto add_report = [&](Subject subject) {
      folds.push_back((reports[subject] = report_gatherer(subject)).get());
    };
    for (const Subject subject : {Subject::kernel, Subject::transfer, Subject::api, Subject::task, Subject::queue,
                                  Subject::build, Subject::memory, Subject::process}) {
      add_report(subject);
      folds.push_back(&histograms.try_emplace(subject, subject).first->second);
    }
    add_report(Subject::layer);
    if (survey.has_stacks()) {
      folds.push_back((flames = analysis::flame_gatherer()).get());
      add_report(Subject::site);
      if (!survey.is_sampled()) add_report(Subject::gap);
    }
    for (const Subject subject : kComparedSubjects) {
      if (is_compared) folds.push_back((summaries[subject] = run_summariser(subject)).get());
    }
    survey.feed(folds);
  }

  std::string report(Subject subject) {
    return reports.contains(subject) ? page::report(reports[subject]->finish()) : "null";
  }
  std::string with_histograms(Subject subject) {
    return page::object({{"report", report(subject)}, {"histograms", histograms.at(subject).finish()}});
  }

  std::unique_ptr<analysis::Gatherer<analysis::Overview>> overview = analysis::overview_gatherer();
  std::unique_ptr<analysis::Gatherer<analysis::Explanation>> explanation = analysis::explainer();
  std::unique_ptr<analysis::Gatherer<analysis::Flames>> flames;
  std::map<Subject, std::unique_ptr<analysis::ReportGatherer>> reports;
  std::map<Subject, page::Histograms> histograms;
  std::map<Subject, std::unique_ptr<analysis::Gatherer<analysis::RunSummary>>> summaries;
  Parents parents;
  Loops loops;
};

/// A frame is [its text, that with its whole path], and a path is [device time, idle time, frames].
std::string page_stacks(Answers& answers) {
  if (!answers.flames) return "null";
  const analysis::Flames flames = answers.flames->finish();
  const auto frame_json = [](const timeline::Frame& frame) {
    return fmt::format("[{},{}]", page::string(frame.text()), page::string(frame.text(true)));
  };
  const auto path_json = [](const auto& path) {
    return fmt::format("[{},{},[{}]]", path.second.device, path.second.idle, fmt::join(path.first, ","));
  };
  return page::object({{"frames", page::array(flames.frames, frame_json)},
                       {"paths", page::array(flames.paths, path_json)},
                       {"sites", answers.report(Subject::site)},
                       {"gaps", answers.report(Subject::gap)}});
}

std::string page_explanation(analysis::LoopTally& loops, const analysis::Explanation& explanation) {
  const auto time = [](std::optional<Nanoseconds> value) { return value ? page::cell(*value) : "null"; };
  // One for each row of the table, which leaves out the processes in which nothing repeats.
  std::vector<std::string> latencies;
  for (const auto& [number, loop] : loops.loops()) latencies.push_back(page::histogram(loop.latencies));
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

std::string page_comparison(const Baseline& baseline, Answers& answers) {
  const auto compared = [&](Subject subject) {
    const analysis::RunSummary after = answers.summaries.at(subject)->finish();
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

/// Of a stream it shows one stretch: where the user chose to begin, or else the last.
std::string page_tracks(const analysis::Survey& survey, const analysis::Explanation& explanation, Window window) {
  if (const analysis::Run* run = survey.only_batch()) return page::tracks(*run, explanation, window, false);
  constexpr std::size_t kRecords = 40'000;
  const timeline::Source& source = *survey.source();
  window.to = std::min(window.to, source.outline().end);
  window.from > 0 ? window.to = source.end_after(window.from, window.to, kRecords)
                  : window.from = source.begin_before(window.from, window.to, kRecords);
  const timeline::Timeline timeline = source.load(source.excerpt(window.from, window.to));
  const analysis::Run run(timeline, {.from = window.from, .to = window.to, .may_be_empty = true});
  return page::tracks(run, analysis::explain(run), window, true);
}

std::string page_data(const analysis::Survey& survey, const PageOptions& options) {
  Answers answers(survey, options.baseline.has_value());
  const analysis::Overview overview = answers.overview->finish();
  analysis::Explanation explanation = answers.explanation->finish();
  if (!options.has_build_logs) explanation.drop_build_logs();
  const analysis::Run* whole = survey.only_batch();
  const std::optional<analysis::ModelReport> model =
      whole != nullptr ? analysis::model_report(whole->timeline) : std::nullopt;
  std::vector<std::string> warnings = overview.warnings;
  warnings.insert(warnings.end(), explanation.warnings.begin(), explanation.warnings.end());
  if (overview.quantile_error > 0) warnings.push_back(quantile_note(overview.quantile_error));
  if (model) warnings.insert(warnings.end(), model->warnings.begin(), model->warnings.end());
  return page::object({{"version", page::string(KERNLAP_VERSION)},
                       {"name", page::string(options.name)},
                       {"begin", page::cell(overview.begin)},
                       {"span", page::cell(overview.span)},
                       {"calls", page::cell(overview.calls)},
                       {"commands", page::cell(overview.commands)},
                       {"processes", page::table(overview.processes)},
                       {"devices", page::table(overview.devices)},
                       {"warnings", page::array(warnings, page::string)},
                       {"explanation", page_explanation(answers.loops.tally, explanation)},
                       {"kernels", answers.with_histograms(Subject::kernel)},
                       {"transfers", answers.with_histograms(Subject::transfer)},
                       {"api", answers.with_histograms(Subject::api)},
                       {"tasks", answers.with_histograms(Subject::task)},
                       {"queues", answers.with_histograms(Subject::queue)},
                       {"builds", answers.with_histograms(Subject::build)},
                       {"memory", answers.with_histograms(Subject::memory)},
                       {"ranks", answers.with_histograms(Subject::process)},
                       {"layers", answers.report(Subject::layer)},
                       {"stacks", page_stacks(answers)},
                       {"parents", answers.parents.finish()},
                       {"model", model ? page::report(*model) : "null"},
                       {"comparison", options.baseline ? page_comparison(*options.baseline, answers) : "null"},
                       {"timeline", page_tracks(survey, explanation, options.window)}});
}

}  // namespace

Baseline::Baseline(std::string trace_name, const analysis::Survey& survey) : name(std::move(trace_name)) {
  std::map<Subject, std::unique_ptr<analysis::Gatherer<analysis::RunSummary>>> gatherers;
  std::vector<analysis::Fold*> folds;
  folds.reserve(kComparedSubjects.size());
  for (const Subject subject : kComparedSubjects) folds.push_back((gatherers[subject] = run_summariser(subject)).get());
  survey.feed(folds);
  for (const auto& [subject, gatherer] : gatherers) summaries.emplace(subject, gatherer->finish());
}

void write_html(std::ostream& out, const analysis::Survey& survey, const PageOptions& options) {
  out << fmt::format(fmt::runtime(kPageFrame), fmt::arg("style", kPageStyle),
                     fmt::arg("data", page_data(survey, options)), fmt::arg("script", kPageScript));
}

}  // namespace kernlap::exporter
