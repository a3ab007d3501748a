#include "cli/conclude.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iostream>
#include <sstream>

#include "base/text.hpp"
#include "cli/console.hpp"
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
  out.overview(analysis::overview(timeline));
  out.report(analysis::report(timeline, Subject::kernel), 10);
  if (std::ranges::any_of(timeline.processes, [](const auto& process) { return !process.spans.empty(); })) {
    out.report(analysis::report(timeline, Subject::layer), 15);
  }
  for (const Subject subject : {Subject::transfer, Subject::task, Subject::api}) {
    const analysis::Report part = analysis::report(timeline, subject);
    if (!part.table.rows.empty()) out.report(part, 5);
  }
  if (const analysis::Report memory = analysis::report(timeline, Subject::memory); !memory.table.rows.empty()) {
    stream << '\n';
    out.figures(memory.figures, "Memory: ");
  }
  std::vector<std::string> warnings = timeline.warnings;
  if (!timeline.processes.empty() && found_no_platform(timeline)) {
    warnings.emplace_back("The program found no OpenCL driver (platform). Install one; `kernlap doctor` says how.");
  }
  out.warnings(warnings);
  stream << printable(fmt::format("\nMore:      kernlap report {0} --by kernel|api|build|...\n"
                                  "Timeline:  kernlap export {0} -o timeline.pftrace\n",
                                  shell_word(folder.string())),
                      "\n");
}

/// An outer `kernlap run` asked for all of its descendants' work, so it gets these files too.
void share_with_outer_run(const std::vector<fs::path>& files) {
  const char* folder = secure_getenv(trace::kFolderVariable);
  const char* prefix = secure_getenv(trace::kPrefixVariable);
  if (folder == nullptr || prefix == nullptr) return;
  for (const fs::path& file : files) {
    std::error_code error;
    fs::copy_file(file, fs::path(folder) / fmt::format("{}-{}", prefix, file.filename().string()), error);
    if (error) print_error(fmt::format("cannot copy {} into the outer trace: {}.", file.string(), error.message()));
  }
}

/// Annotations alone make a file too. This reads no further than the first call.
bool holds_calls(const fs::path& file) {
  struct Found : std::exception {};
  try {
    // What was lost or damaged may have been calls.
    return !trace::Reader(file)
                .read([](trace::Decoder& chunk, std::size_t) {
                  while (chunk.next()) {
                    const trace::Kind kind = chunk.kind();
                    if (kind == trace::Kind::entered || kind == trace::Kind::call || kind == trace::Kind::command ||
                        kind == trace::Kind::loader)
                      throw Found();
                  }
                })
                .empty();
  } catch (const Found&) {
    return true;
  }
}

}  // namespace

std::string explain_no_calls(const std::string& signature, const Outcome& outcome) {
  if (!signature.empty() && (signature == outcome.last_name || outcome.last_name.empty())) {
    return fmt::format(
        "{} made no OpenCL calls{}, although kernlap was loaded into it. Check that it is set to use OpenCL, and that "
        "`kernlap doctor` finds a device. If it leaves OpenCL to a container, a service, or a child with a cleared "
        "environment, put `kernlap run` directly in front of that. A child that is still running may yet add to the "
        "trace.",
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

void conclude(const RunOptions& options, const fs::path& folder, const std::string& prefix, const std::string& no_calls,
              const std::vector<std::string>& warnings) {
  std::vector<fs::path> files = trace::process_files(folder);
  std::erase_if(files, [&](const fs::path& file) { return !file.filename().string().starts_with(prefix); });
  share_with_outer_run(files);
  if (files.empty() || options.quiet) {
    std::ranges::for_each(warnings, print_error);
  } else {
    std::ostringstream text;  // Written in one piece, because other ranks share the terminal.
    summarise(load_with_progress(files), folder, text);
    std::cerr << text.str();
  }
  if (std::ranges::none_of(files, holds_calls)) print_error(no_calls);
}

}  // namespace kernlap::cli
