// pause, resume and snapshot.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <csignal>

#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/snapshot_trigger.hpp"
#include "trace/live_trace.hpp"

namespace kernlap::cli {

int set_recording(const std::filesystem::path& folder, bool wanted) {
  const std::vector<std::string> hosts = trace::LiveTrace(folder).request_recording(wanted);
  exporter::Terminal out = standard_error();
  out.paragraph(fmt::format("Each process of {} {} recording at its next OpenCL call.", shell_word(folder.string()),
                            wanted ? "resumes" : "pauses"));
  if (!hosts.empty())
    out.warnings(
        {fmt::format("Those on other machines may not see that. Run this there too: {}.", fmt::join(hosts, ", "))});
  return 0;
}

int snapshot(const SnapshotOptions& options) {
  std::signal(SIGXFSZ, SIG_IGN);  // A file size limit then gives an error, and the draft is removed.
  allow_many_files();
  trace::LiveTrace(options.trace)
      .copy_to(options.output, fmt::format("This is a snapshot, taken at {}.", time_of_day()));
  standard_error().paragraph(
      fmt::format("Wrote {0}. Start with `kernlap explain {0}`.", shell_word(options.output.string())));
  return 0;
}

}  // namespace kernlap::cli
