#include "cli/console.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <iostream>

#include "base/text.hpp"
#include "timeline/load.hpp"

namespace kernlap::cli {
namespace {

std::size_t width_of(int descriptor) {
  winsize size{};
  return ioctl(descriptor, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? std::max<std::size_t>(size.ws_col, 40) : 80;
}

class ProgressLine {
 public:
  ProgressLine() = default;
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() {
    if (shown_) std::cerr << "\r\x1b[K";
  }

  void update(double fraction) {
    if (host_now() < next_update_) return;
    next_update_ = host_now() + kInterval;
    shown_ = true;
    std::cerr << fmt::format("\rReading the trace: {:.0f}%", 100 * fraction);
  }

 private:
  static constexpr Nanoseconds kInterval = 200'000'000;
  Nanoseconds next_update_ = host_now() + kInterval;
  bool shown_ = false;
};

}  // namespace

exporter::Terminal standard_output() { return {std::cout, width_of(STDOUT_FILENO)}; }

exporter::Terminal standard_error(std::ostream& stream) { return {stream, width_of(STDERR_FILENO)}; }

void print_error(std::string_view message) { std::cerr << "kernlap: " + printable(message) + '\n'; }

timeline::Timeline load_with_progress(std::span<const std::filesystem::path> traces) {
  if (isatty(STDERR_FILENO) == 0) return timeline::load(traces);
  ProgressLine line;
  return timeline::load(traces, [&](double fraction) { line.update(fraction); });
}

}  // namespace kernlap::cli
