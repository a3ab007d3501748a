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
#include "trace/captured/shelf.hpp"
#include "trace/environment.hpp"
#include "trace/folder.hpp"
#include "trace/reader.hpp"

namespace kernlap::cli {
namespace {

namespace fs = std::filesystem;

bool found_no_platform(const timeline::Timeline& timeline) {
  static constexpr std::int32_t kPlatformNotFound = -1001;
  return std::ranges::all_of(timeline.processes, [](const timeline::Process& process) {
    return process.queues.empty() && std::ranges::count(process.calls, kPlatformNotFound, &timeline::Call::status) > 0;
  });
}

void summarise(const timeline::Timeline& timeline, const fs::path& folder, std::ostream& stream) {
  using analysis::Subject;
  exporter::Terminal out = standard_error(stream);
  stream << '\n';
  const analysis::Run run(timeline);
  out.overview(analysis::overview(run));
  out.report(analysis::report(run, Subject::kernel), 10);
  if (std::ranges::any_of(timeline.processes, [](const auto& process) { return !process.spans.empty(); })) {
    out.report(analysis::report(run, Subject::layer), 15);
  }
  for (const Subject subject : {Subject::transfer, Subject::task, Subject::api}) {
    const analysis::Report part = analysis::report(run, subject);
    if (!part.table.rows.empty()) out.report(part, 5);
  }
  if (timeline.has_stacks()) out.report(analysis::report(run, Subject::site), 5);
  if (const analysis::Report memory = analysis::report(run, Subject::memory); !memory.table.rows.empty()) {
    stream << '\n';
    out.figures(memory.figures, "Memory: ");
  }
  std::vector<std::string> warnings = timeline.warnings;
  if (!timeline.processes.empty() && found_no_platform(timeline)) {
    warnings.emplace_back("The program found no OpenCL driver (platform). Install one; `kernlap doctor` says how.");
  }
  out.warnings(warnings);
  stream << printable(fmt::format("\nAdvice:    kernlap explain {0}\n"
                                  "More:      kernlap report {0} --by kernel|{1}|build|...\n"
                                  "Timeline:  kernlap export {0} -o timeline.pftrace\n",
                                  shell_word(folder.string()), timeline.has_stacks() ? "site|gap" : "api"),
                      "\n");
  if (const std::size_t count = captured::Shelf(folder).names().size(); count > 0)
    out.line(fmt::format("Replay:    kernlap replay {}  # {}", shell_word(folder.string()), counted(count, "capture")));
}

/// An outer `kernlap run` asked for all of its descendants' work, so it gets these files too.
void share_with_outer_run(std::vector<fs::path> files) {
  const char* folder = secure_getenv(trace::kFolderVariable);
  const char* prefix = secure_getenv(trace::kPrefixVariable);
  if (folder == nullptr || prefix == nullptr || files.empty()) return;
  if (fs::path own = trace::run_file_of(files.front()); !own.empty()) files.push_back(std::move(own));
  for (const fs::path& file : files) {
    std::error_code error;
    fs::copy_file(file, fs::path(folder) / fmt::format("{}-{}", prefix, file.filename().string()), error);
    if (error) print_error(fmt::format("cannot copy {} into the outer trace: {}.", file.string(), error.message()));
  }
}

/// Annotations alone make a file too. This reads no further than the first call.
bool may_hold_calls(const fs::path& file) {
  struct Found : std::exception {};
  const auto look = [](trace::Decoder& chunk, std::size_t) {
    while (chunk.next()) {
      const trace::Kind kind = chunk.kind();
      if (kind == trace::Kind::entered || kind == trace::Kind::call || kind == trace::Kind::command ||
          kind == trace::Kind::loader)
        throw Found();
    }
  };
  try {
    return trace::Reader(file).read(look).any();
  } catch (const std::exception&) {
    return true;
  }
}

/// Those that the files' headers tell, without the time that reading the trace would take.
std::vector<std::string> known_losses(const std::vector<fs::path>& files) {
  trace::DamageList damages;
  for (const fs::path& file : files) {
    try {
      const trace::Reader reader(file);
      damages.add(reader.name(), reader.losses());
    } catch (const Error& error) {
      damages.add_unreadable(error.what());
    }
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
  share_with_outer_run(files);
  const bool is_read = !files.empty() && (!options.quiet || !options.captures.empty());
  const timeline::Timeline timeline = is_read ? load_with_progress(files) : timeline::Timeline();
  if (files.empty() || options.quiet) {
    std::set<std::string> warnings(facts.annotation_warnings.begin(), facts.annotation_warnings.end());
    for (const timeline::Process& process : timeline.processes)
      warnings.insert(process.warnings.begin(), process.warnings.end());
    std::ranges::for_each(warnings, print_error);
    std::ranges::for_each(known_losses(files), print_error);
  } else {
    std::ostringstream text;  // Written in one piece, because other ranks share the terminal.
    summarise(timeline, folder, text);
    std::cerr << text.str();
  }
  if (is_read) std::ranges::for_each(unmet_choices(options.captures, timeline), print_error);
  if (!facts.still_running.empty()) {
    print_error(describe_still_running(facts.still_running));
  } else if (facts.missed_processes.empty() && std::ranges::none_of(files, may_hold_calls)) {
    print_error(explain_no_calls(facts.signature, facts.outcome));
  }
}

}  // namespace kernlap::cli
