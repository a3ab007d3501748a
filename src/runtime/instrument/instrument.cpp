#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/clock.hpp"
#include "runtime/instrument/built_in.hpp"

namespace kernlap {
namespace {

class WallClock final : public BuiltInInstrument {
 public:
  using BuiltInInstrument::BuiltInInstrument;

 private:
  void on_start() override { begin_ = host_now(); }
  void on_stop() override { end_ = host_now(); }
  std::vector<Measurement> measure() const override { return {{"elapsed", static_cast<double>(end_ - begin_), "ns"}}; }

  Nanoseconds begin_ = 0;
  Nanoseconds end_ = 0;
};

}  // namespace

void BuiltInInstrument::start() {
  if (phase_ == Phase::started) throw Error(name_ + " was started twice. Stop it first");
  phase_ = Phase::fresh;
  on_start();
  phase_ = Phase::started;
}

void BuiltInInstrument::stop() {
  if (phase_ != Phase::started) throw Error(name_ + " was stopped before it was started");
  on_stop();
  phase_ = Phase::stopped;
}

bool BuiltInInstrument::has_results() const {
  if (phase_ == Phase::started) throw Error(name_ + " is still running. Stop it before asking what it measured");
  return phase_ == Phase::stopped;
}

std::vector<Measurement> BuiltInInstrument::measurements() const {
  return has_results() ? measure() : std::vector<Measurement>();
}

Header BuiltInInstrument::header() const { return has_results() ? describe() : Header(); }

std::vector<std::string_view> levels_of(std::string_view path) {
  std::vector<std::string_view> levels;
  for (std::size_t begin = 0, end = 0; begin < path.size(); begin = end + 1) {
    end = std::min(path.find('/', begin), path.size());
    if (end > begin) levels.push_back(path.substr(begin, end - begin));
  }
  return levels;
}

std::unique_ptr<Instrument> make_instrument(std::string_view name) {
  if (name == "kernel_timer") return make_kernel_timer(name, TimerMode::durations);
  if (name == "kernel_timestamps") return make_kernel_timer(name, TimerMode::timestamps);
  if (name == kSchedulerTimer) return make_scheduler_timer(name, TimerMode::durations);
  if (name == "scheduler_timestamps") return make_scheduler_timer(name, TimerMode::timestamps);
  if (name == "wall_clock") return std::make_unique<WallClock>(name);
  if (name == "opencl_memory") return make_memory_meter(name);
  if (name == "cpu_counters") return make_cpu_counters(name);
  throw Error(
      fmt::format("unknown instrument '{}'. Choose from kernel_timer, kernel_timestamps, scheduler_timer, "
                  "scheduler_timestamps, wall_clock, opencl_memory and cpu_counters",
                  name));
}

Measurement in_units(Measurement measurement, Units units) {
  constexpr std::array kTimeUnits{"ns", "us", "ms", "s"};
  constexpr std::array kCountPrefixes{"", "k ", "M "};
  const bool is_time = measurement.unit == "ns";
  const std::size_t power = is_time ? static_cast<std::size_t>(units.time) : static_cast<std::size_t>(units.count);
  // An instrument's own "ms" is neither a count nor ours to convert.
  if (!is_time && std::ranges::count(kTimeUnits, measurement.unit) > 0) return measurement;
  if (measurement.value) *measurement.value /= std::pow(1000.0, static_cast<double>(power));
  measurement.unit = is_time ? kTimeUnits.at(power) : kCountPrefixes.at(power) + measurement.unit;
  return measurement;
}

}  // namespace kernlap
