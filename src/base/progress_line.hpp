#pragma once

#include <unistd.h>

#include <cstdio>
#include <string>

#include "base/clock.hpp"

namespace kernlap {

/// A line on standard error, if that is a terminal, which appears once work has taken a while and is wiped afterwards.
class ProgressLine {
 public:
  explicit ProgressLine(std::FILE* stream = stderr) : stream_(stream) {}
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() {
    if (shown_) std::fputs("\r\x1b[K", stream_);
  }

  void update(std::string_view stage, double fraction) {
    if (!is_terminal_ || host_now() < next_update_) return;
    next_update_ = host_now() + kInterval;
    shown_ = true;
    std::string bar(static_cast<std::size_t>(fraction * kWidth), '#');
    bar.resize(kWidth, ' ');
    std::fprintf(stream_, "\r[%s] %3.0f%% %s\x1b[K", bar.c_str(), 100 * fraction, std::string(stage).c_str());
  }

 private:
  static constexpr Nanoseconds kInterval = 200'000'000;
  static constexpr std::size_t kWidth = 20;
  std::FILE* stream_;
  const bool is_terminal_ = isatty(fileno(stream_)) != 0;
  Nanoseconds next_update_ = host_now() + kInterval;
  bool shown_ = false;
};

}  // namespace kernlap
