#include "cli/console.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <iostream>

#include "analyse/symbols/namer.hpp"
#include "analyse/timeline/load.hpp"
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

exporter::Terminal standard_output() { return {std::cout, width_of(STDOUT_FILENO)}; }

exporter::Terminal standard_error(std::ostream& stream) { return {stream, width_of(STDERR_FILENO)}; }

void flush_output() {
  if (!std::cout.flush()) throw Error("cannot write to standard output: " + describe_errno(errno) + ".");
}

void print_error(std::string_view message) { std::cerr << "kernlap: " + printable(message) + '\n'; }

timeline::Timeline load_with_progress(std::span<const std::filesystem::path> traces, const timeline::SiteRule& sites) {
  ProgressLine line;
  return timeline::load(traces, [&](double fraction) { line.update("Reading the trace", fraction); },
                        {sites, symbols::make_namer()});
}

}  // namespace kernlap::cli
