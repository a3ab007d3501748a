#include <fmt/format.h>

#include <csignal>

#include "base/output_file.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "export/chrome.hpp"
#include "export/perfetto.hpp"
#include "kernlap/error.hpp"

namespace kernlap::cli {
namespace {

auto writer_for(const std::filesystem::path& output) {
  if (output.extension() == ".pftrace" || output.extension() == ".perfetto-trace") return &exporter::write_perfetto;
  if (output.extension() == ".json") return &exporter::write_chrome;
  throw Error(fmt::format("cannot tell a format from the name {}. End it in .pftrace (Perfetto) or .json (Chrome).",
                          shell_word(output.string())));
}

}  // namespace

int export_trace(const ExportOptions& options) {
  // Perfetto's UI runs out of memory at about 2 GB, and needs several times the size of the file.
  constexpr std::uintmax_t kLargeFile = 500'000'000;
  const auto write = writer_for(options.output);
  if (options.window.from > options.window.to) throw Error("--from is later than --to. Swap them.");
  const timeline::Timeline timeline = load_with_progress(options.traces);
  std::signal(SIGXFSZ, SIG_IGN);  // A file size limit then gives an error, and the draft is removed.
  write_file(options.output, [&](std::ostream& out) { write(out, timeline, options.window); });

  const std::uintmax_t size = std::filesystem::file_size(options.output);
  exporter::Terminal out = standard_error();
  out.paragraph(
      fmt::format("Wrote {} ({}). Open it at https://ui.perfetto.dev.{}", shell_word(options.output.string()),
                  format_bytes(static_cast<double>(size)),
                  size > kLargeFile ? " If it is too large for the browser, export a part with --from and --to." : ""));
  out.warnings(timeline.warnings);
  return 0;
}

}  // namespace kernlap::cli
