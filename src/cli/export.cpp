#include <fmt/format.h>

#include <csignal>

#include "analyse/export/chrome.hpp"
#include "analyse/export/flame_files.hpp"
#include "analyse/export/html.hpp"
#include "analyse/export/metrics.hpp"
#include "analyse/export/perfetto.hpp"
#include "analyse/export/sqlite.hpp"
#include "base/output_file.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "kernlap/error.hpp"
#include "trace/live_trace.hpp"

namespace kernlap::cli {
namespace {

void announce_export(const ExportOptions& options, const analysis::Survey& survey, std::string_view next_step) {
  exporter::Terminal out = standard_error();
  out.paragraph(fmt::format("Wrote {} ({}). {}", shell_word(options.output.string()),
                            format_bytes(static_cast<double>(std::filesystem::file_size(options.output))), next_step));
  out.warnings(survey.warnings());
}

exporter::Window window_of(const ExportOptions& options, const timeline::Source& source) {
  const analysis::Interval times = options.selection.times_within(source.outline().end);
  return {std::max<Nanoseconds>(times.begin, 0), times.end};
}

void export_tracks(const ExportOptions& options, decltype(exporter::write_chrome)& write) {
  // Perfetto's UI runs out of memory at about 2 GB, and needs several times the size of the file.
  constexpr std::uintmax_t kLargeFile = 500'000'000;
  const timeline::Source source = open_traces(options.traces, options.sites);
  const exporter::Window window = window_of(options, source);
  const analysis::Survey survey = survey_of(source, {options.selection.from, options.selection.to, {}, true});
  write_file(options.output, [&](std::ostream& out) { write(out, survey, window); });
  std::string next_step = "Open it at https://ui.perfetto.dev.";
  if (std::filesystem::file_size(options.output) > kLargeFile)
    next_step += " If it is too large for the browser, export a part with --from and --to.";
  announce_export(options, survey, next_step);
}

void export_database(const ExportOptions& options) {
  if (options.selection.from.value_or(0) != 0 || options.selection.to)
    throw Error("a database holds the whole trace. Leave out --from and --to, and select by start_ns in your query.");
  const timeline::Source source = open_traces(options.traces, options.sites);
  const analysis::Survey survey = survey_of(source);
  exporter::write_sqlite(options.output, survey, options.has_build_logs);
  announce_export(options, survey, "Start with the views kernel_times and named_commands.");
}

void export_flames(const ExportOptions& options, bool is_folded) {
  const timeline::Source source = open_traces(options.traces, options.sites);
  const analysis::Survey survey = survey_of(source, options.selection);
  if (options.shows_idle_time && survey.is_sampled())
    throw Error("idle time needs every command, and this trace is sampled. Record again without --sample.");
  const analysis::Flames flames = survey.gather(analysis::flame_gatherer());
  if (is_folded) {
    write_file(options.output,
               [&](std::ostream& out) { exporter::write_folded(out, flames, options.shows_idle_time); });
  } else {
    exporter::write_pprof(options.output, flames, options.shows_idle_time);
  }
  announce_export(
      options, survey,
      fmt::format("{}{}{}",
                  !is_folded                ? "Open it with `go tool pprof`. Its sample types are device and idle."
                  : options.shows_idle_time ? "It has the device's idle time, in nanoseconds."
                                            : "It has device time, in nanoseconds. --idle gives idle time.",
                  survey.is_sampled() ? " The times are estimated from a sample of the commands." : "",
                  survey.has_stacks() ? "" : " It has no call stacks: record those with `kernlap run --stacks`."));
}

void export_metrics(const ExportOptions& options) {
  const timeline::Source source = open_traces(options.traces, options.sites);
  const analysis::Survey survey = survey_of(source, options.selection);
  exporter::Metrics metrics(short_trace_name(options.traces.front()));
  survey.feed({&metrics});
  write_file(options.output, [&](std::ostream& out) {
    metrics.write(out, {source.outline(), trace::is_asked_to_pause(options.traces.front())});
  });
  announce_export(options, survey, "It is in Prometheus's text format.");
}

void export_page(const ExportOptions& options) {
  std::span<const std::filesystem::path> traces = options.traces;
  exporter::PageOptions page{.has_build_logs = options.has_build_logs};
  if (traces.size() == 2) {
    page.baseline.emplace(short_trace_name(traces.front()), survey_of(open_traces(traces.first(1))));
    traces = traces.last(1);
  }
  page.name = short_trace_name(traces.front());
  if (traces.size() > 1) page.name += fmt::format(" and {} more", traces.size() - 1);
  const timeline::Source source = open_traces(traces, options.sites);
  page.window = window_of(options, source);
  const analysis::Survey survey = survey_of(source);
  write_file(options.output, [&](std::ostream& out) { exporter::write_html(out, survey, page); });
  announce_export(
      options, survey,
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
  } else if (extension == ".prom") {
    export_metrics(options);
  } else {
    throw Error(fmt::format(
        "cannot tell a format from the name {}. End it in .pftrace (Perfetto), .json (Chrome), .sqlite, .html, "
        ".folded, .pprof or .prom.",
        shell_word(options.output.string())));
  }
  return 0;
}

}  // namespace kernlap::cli
