#include <fmt/format.h>

#include <csignal>

#include "analyse/export/chrome.hpp"
#include "analyse/export/flame_files.hpp"
#include "analyse/export/html.hpp"
#include "analyse/export/perfetto.hpp"
#include "analyse/export/sqlite.hpp"
#include "base/output_file.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "kernlap/error.hpp"

namespace kernlap::cli {
namespace {

void announce_export(const ExportOptions& options, const timeline::Timeline& timeline, std::string_view next_step) {
  exporter::Terminal out = standard_error();
  out.paragraph(fmt::format("Wrote {} ({}). {}", shell_word(options.output.string()),
                            format_bytes(static_cast<double>(std::filesystem::file_size(options.output))), next_step));
  out.warnings(timeline.warnings);
}

exporter::Window window_of(const ExportOptions& options, const timeline::Timeline& timeline) {
  const analysis::Interval times = options.selection.times_in(timeline);
  return {std::max<Nanoseconds>(times.begin, 0), times.end};
}

void export_tracks(const ExportOptions& options, decltype(exporter::write_chrome)& write) {
  // Perfetto's UI runs out of memory at about 2 GB, and needs several times the size of the file.
  constexpr std::uintmax_t kLargeFile = 500'000'000;
  const timeline::Timeline timeline = load_with_progress(options.traces, options.sites);
  const exporter::Window window = window_of(options, timeline);
  write_file(options.output, [&](std::ostream& out) { write(out, timeline, window); });
  std::string next_step = "Open it at https://ui.perfetto.dev.";
  if (std::filesystem::file_size(options.output) > kLargeFile)
    next_step += " If it is too large for the browser, export a part with --from and --to.";
  announce_export(options, timeline, next_step);
}

void export_database(const ExportOptions& options) {
  if (options.selection.from.value_or(0) != 0 || options.selection.to)
    throw Error("a database holds the whole trace. Leave out --from and --to, and select by start_ns in your query.");
  const timeline::Timeline timeline = load_with_progress(options.traces, options.sites);
  exporter::write_sqlite(options.output, timeline, options.has_build_logs);
  announce_export(options, timeline, "Start with the views kernel_times and named_commands.");
}

void export_flames(const ExportOptions& options, bool is_folded) {
  const timeline::Timeline timeline = load_with_progress(options.traces, options.sites);
  if (options.shows_idle_time && timeline.is_sampled())
    throw Error("idle time needs every command, and this trace is sampled. Record again without --sample.");
  const analysis::Flames flames = analysis::flames({timeline, options.selection});
  if (is_folded) {
    write_file(options.output,
               [&](std::ostream& out) { exporter::write_folded(out, flames, options.shows_idle_time); });
  } else {
    exporter::write_pprof(options.output, flames, options.shows_idle_time);
  }
  announce_export(
      options, timeline,
      fmt::format("{}{}{}",
                  !is_folded                ? "Open it with `go tool pprof`. Its sample types are device and idle."
                  : options.shows_idle_time ? "It has the device's idle time, in nanoseconds."
                                            : "It has device time, in nanoseconds. --idle gives idle time.",
                  timeline.is_sampled() ? " The times are estimated from a sample of the commands." : "",
                  timeline.has_stacks() ? "" : " It has no call stacks: record those with `kernlap run --stacks`."));
}

/// Without the folders above it, which are nothing to the page's reader.
std::string short_trace_name(const std::filesystem::path& trace) {
  const std::filesystem::path whole = std::filesystem::absolute(trace).lexically_normal();
  return (whole.has_filename() ? whole : whole.parent_path()).filename().string();
}

void export_page(const ExportOptions& options) {
  std::span<const std::filesystem::path> traces = options.traces;
  exporter::PageOptions page{.has_build_logs = options.has_build_logs};
  if (traces.size() == 2) {
    page.baseline.emplace(short_trace_name(traces.front()), load_with_progress(traces.first(1)));
    traces = traces.last(1);
  }
  page.name = short_trace_name(traces.front());
  if (traces.size() > 1) page.name += fmt::format(" and {} more", traces.size() - 1);
  const timeline::Timeline timeline = load_with_progress(traces, options.sites);
  page.window = window_of(options, timeline);
  write_file(options.output, [&](std::ostream& out) { exporter::write_html(out, timeline, page); });
  announce_export(
      options, timeline,
      page.baseline ? "It compares the second trace with the first. Open it in a browser." : "Open it in a browser.");
}

}  // namespace

int export_trace(const ExportOptions& options) {
  std::signal(SIGXFSZ, SIG_IGN);  // A file size limit then gives an error, and the draft is removed.
  for (const std::filesystem::path& trace : options.traces) refuse_to_replace_input(options.output, trace);
  const std::string extension = lower_case(options.output.extension().string());
  const bool is_flame_graph = extension == ".folded" || extension == ".pprof";
  if (options.shows_idle_time && !is_flame_graph) throw Error("--idle is for flame graphs: FILE.folded or FILE.pprof.");
  if (is_flame_graph) {
    export_flames(options, extension == ".folded");
  } else if (extension == ".pftrace" || extension == ".perfetto-trace") {
    export_tracks(options, exporter::write_perfetto);
  } else if (extension == ".json") {
    export_tracks(options, exporter::write_chrome);
  } else if (extension == ".sqlite" || extension == ".sqlite3" || extension == ".db") {
    export_database(options);
  } else if (extension == ".html" || extension == ".htm") {
    export_page(options);
  } else {
    throw Error(fmt::format(
        "cannot tell a format from the name {}. End it in .pftrace (Perfetto), .json (Chrome), .sqlite, .html, "
        ".folded or .pprof.",
        shell_word(options.output.string())));
  }
  return 0;
}

}  // namespace kernlap::cli
