#include "cli/console.hpp"

#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <iostream>

#include "analyse/symbols/namer.hpp"
#include "base/progress_line.hpp"
#include "base/text.hpp"
#include "kernlap/error.hpp"

namespace kernlap::cli {
namespace {

std::size_t width_of(int descriptor) {
  winsize size{};
  return ioctl(descriptor, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? std::max<std::size_t>(size.ws_col, 40) : 80;
}

}  // namespace

exporter::Terminal standard_output(std::ostream& stream) { return {stream, width_of(STDOUT_FILENO)}; }

exporter::Terminal standard_error(std::ostream& stream) { return {stream, width_of(STDERR_FILENO)}; }

void flush_output() {
  if (!std::cout.flush()) throw Error("cannot write to standard output: " + describe_errno(errno) + ".");
}

void print_error(std::string_view message) { std::cerr << "kernlap: " + printable(message) + '\n'; }

void allow_many_files() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

timeline::Source open_traces(std::span<const std::filesystem::path> traces, const timeline::SiteRule& sites) {
  allow_many_files();
  return timeline::Source(traces, {.stacks = {sites, symbols::make_namer()}});
}

analysis::Survey survey_of(const timeline::Source& source, const analysis::Selection& selection) {
  return analysis::Survey(source, selection, [line = std::make_shared<std::optional<ProgressLine>>()](double fraction) {
    if (fraction >= 1) return line->reset();
    (*line ? **line : line->emplace()).update("Reading the trace", fraction);
  });
}

std::string short_trace_name(const std::filesystem::path& trace) {
  const std::filesystem::path whole = std::filesystem::absolute(trace).lexically_normal();
  return (whole.has_filename() ? whole : whole.parent_path()).filename().string();
}

}  // namespace kernlap::cli
