#include "cli/conclude.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <iostream>
#include <set>
#include <sstream>

#include "base/text.hpp"
#include "cli/capturing.hpp"
#include "cli/console.hpp"
#include "cli/supervisor.hpp"
#include "trace/captured/shelf.hpp"
#include "trace/environment.hpp"
#include "trace/folder.hpp"
#include "trace/reader.hpp"

namespace kernlap::cli {
namespace {

namespace fs = std::filesystem;

using analysis::Subject;

/// What the summary needs besides its tables.
class Glance : public analysis::Fold {
 public:
  bool has_spans = false;
  bool found_no_platform = true;
  std::set<std::string> stored_warnings;

 private:
  void add_process(const analysis::ProcessRun& part) override {
    constexpr std::int32_t kPlatformNotFound = -1001;
    const timeline::Process& process = part.process;
    has_spans |= !process.spans.empty();
    found_no_platform &=
        process.queues.empty() && std::ranges::count(process.calls, kPlatformNotFound, &timeline::Call::status) > 0;
    stored_warnings.insert(process.warnings.begin(), process.warnings.end());
  }
};

/// It feeds `folds` too.
void summarise(const analysis::Survey& survey, std::vector<analysis::Fold*> folds, const fs::path& folder,
               std::ostream& stream) {
  Glance glance;
  const auto whole = analysis::overview_gatherer();
  std::map<Subject, std::unique_ptr<analysis::ReportGatherer>> reports;
  folds.insert(folds.end(), {&glance, whole.get()});
  for (const Subject subject : {Subject::kernel, Subject::layer, Subject::transfer, Subject::task, Subject::api,
                                Subject::memory, Subject::site}) {
    if (subject != Subject::site || survey.has_stacks())
      folds.push_back((reports[subject] = report_gatherer(subject)).get());
  }
  survey.feed(folds);

  exporter::Terminal out = standard_error(stream);
  stream << '\n';
  const analysis::Overview overview = whole->finish();
  out.overview(overview);
  out.report(reports[Subject::kernel]->finish(), 10);
  if (overview.dropped) out.dropped(*overview.dropped, name_of(Subject::kernel), 5);
  if (glance.has_spans) out.report(reports[Subject::layer]->finish(), 15);
  for (const Subject subject : {Subject::transfer, Subject::task, Subject::api}) {
    const analysis::Report part = reports[subject]->finish();
    if (!part.table.rows.empty()) out.report(part, 5);
  }
  if (survey.has_stacks()) out.report(reports[Subject::site]->finish(), 5);
  if (const analysis::Report memory = reports[Subject::memory]->finish(); !memory.table.rows.empty()) {
    stream << '\n';
    out.figures(memory.figures, "Memory: ");
  }
  std::vector<std::string> warnings = overview.warnings;
  if (!overview.processes.rows.empty() && glance.found_no_platform) {
    warnings.emplace_back("The program found no OpenCL driver (platform). Install one; `kernlap doctor` says how.");
  }
  out.warnings(warnings);
  stream << printable(fmt::format("\nAdvice:    kernlap explain {0}\n"
                                  "More:      kernlap report {0} --by kernel|{1}|build|...\n"
                                  "Timeline:  kernlap export {0} -o timeline.pftrace\n",
                                  shell_word(folder.string()), survey.has_stacks() ? "site|gap" : "api"),
                      "\n");
  if (const std::size_t count = captured::Shelf(folder).names().size(); count > 0)
    out.line(fmt::format("Replay:    kernlap replay {}  # {}", shell_word(folder.string()), counted(count, "capture")));
}

/// An outer `kernlap run` asked for all of its descendants' work, so it gets these files too.
void share_with_outer_run(const trace::Claim& claim) {
  const char* folder = secure_getenv(trace::kFolderVariable);
  const char* prefix = secure_getenv(trace::kPrefixVariable);
  if (folder == nullptr || prefix == nullptr || claim.own_files().empty()) return;
  for (const fs::directory_entry& entry : fs::directory_iterator(claim.folder())) {
    const fs::path& file = entry.path();
    if (!file.filename().string().starts_with(claim.destination().prefix)) continue;
    std::error_code error;
    fs::copy_file(file, fs::path(folder) / fmt::format("{}-{}", prefix, file.filename().string()), error);
    if (error) print_error(fmt::format("cannot copy {} into the outer trace: {}.", file.string(), error.message()));
  }
}

/// Annotations alone make a file too. This reads no further than the first call.
bool may_hold_calls(const fs::path& file) {
  struct Found : std::exception {};
  const auto look = [](trace::Decoder& chunk) {
    while (chunk.next()) {
      const trace::Kind kind = chunk.kind();
      if (kind == trace::Kind::entered || kind == trace::Kind::call || kind == trace::Kind::command ||
          kind == trace::Kind::loader)
        throw Found();
    }
  };
  try {
    return fs::exists(trace::dropped_file_of(file)) || trace::Reader(file).read(look).any();
  } catch (const std::exception&) {
    return true;
  }
}

/// Those that the files' headers tell, without the time that reading the trace would take.
std::vector<std::string> known_losses(const std::vector<fs::path>& files) {
  trace::DamageList damages;
  try {
    for (const trace::Reader& reader : trace::open_files(files, damages).readers)
      damages.add(reader.name(), reader.losses());
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it is among the damages.
  }
  return damages.warnings();
}

std::string describe_still_running(const std::vector<std::string>& names) {
  constexpr std::ptrdiff_t kShown = 4;
  const std::set<std::string> distinct(names.begin(), names.end());
  const auto end = std::next(distinct.begin(), std::min(kShown, std::ssize(distinct)));
  return fmt::format(
      "the program left {} running: {}{}. Any OpenCL work that comes from there is still added to the trace, and "
      "`kernlap report` will show it.",
      counted(names.size(), "process"), fmt::join(distinct.begin(), end, ", "), end != distinct.end() ? ", ..." : "");
}

std::string explain_no_calls(const std::string& signature, const Outcome& outcome) {
  if (!signature.empty() && (signature == outcome.last_name || outcome.last_name.empty())) {
    return fmt::format(
        "{} made no OpenCL calls{}, although kernlap was loaded into it. Check that it is set to use OpenCL, and that "
        "`kernlap doctor` finds a device. If it leaves OpenCL to a container, a service, or a child with a cleared "
        "environment, put `kernlap run` directly in front of that.",
        signature,
        outcome.exit_status != 0 ? fmt::format(" before it failed with status {}", outcome.exit_status) : "");
  }
  return fmt::format(
      "kernlap never got into {}, so it cannot tell whether that used OpenCL. {} Put `kernlap run` directly in front "
      "of a dynamically linked 64-bit program that is not setuid.",
      outcome.last_name,
      signature.empty()
          ? "The program ignores LD_PRELOAD: it is static, setuid or 32-bit, or it failed to load."
          : fmt::format("It was started by {}, and either lost LD_PRELOAD on the way or ignores it.", signature));
}

}  // namespace

void conclude(const RunOptions& options, const trace::Claim& claim, const RunFacts& facts) {
  if (!facts.missed_processes.empty()) {
    print_error(facts.missed_processes);
    claim.add_warning(facts.missed_processes);
  }
  const fs::path folder = claim.folder();
  const std::vector<fs::path> files = claim.own_files();
  share_with_outer_run(claim);
  const bool has_captures = !files.empty() && !options.captures.empty();
  const bool has_summary = !files.empty() && !options.quiet;
  const timeline::Source source = open_traces(has_captures || has_summary ? files : std::vector<fs::path>());
  UnmetChoices unmet(options.captures);
  std::vector<analysis::Fold*> folds;
  if (has_captures && !source.outline().has_dropped) folds.push_back(&unmet);
  const bool checks_captures = !folds.empty();
  if (has_summary) {
    std::ostringstream text;  // Written in one piece, because other ranks share the terminal.
    summarise(survey_of(source), folds, folder, text);
    std::cerr << text.str();
  } else {
    Glance glance;
    folds.push_back(&glance);
    survey_of(source).feed(folds);
    glance.stored_warnings.insert(facts.annotation_warnings.begin(), facts.annotation_warnings.end());
    std::ranges::for_each(glance.stored_warnings, print_error);
    std::ranges::for_each(known_losses(files), print_error);
  }
  if (checks_captures) std::ranges::for_each(unmet.finish(), print_error);
  if (!facts.still_running.empty()) {
    print_error(describe_still_running(facts.still_running));
    if (Supervisor::is_needed(options))
      print_error(
          "--keep, --metrics and --snapshot-above end here. Run a service in the foreground, so that `kernlap run` "
          "lasts as long as it does.");
  } else if (facts.missed_processes.empty() && std::ranges::none_of(files, may_hold_calls)) {
    print_error(explain_no_calls(facts.signature, facts.outcome));
  }
}

}  // namespace kernlap::cli
