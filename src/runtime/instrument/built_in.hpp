#pragma once

#include "kernlap/instrument.hpp"

namespace kernlap {

/// Checks the order of calls, for all the instruments that make_instrument gives.
class BuiltInInstrument : public Instrument {
 public:
  explicit BuiltInInstrument(std::string_view name) : name_(name) {}

  std::string name() const final { return name_; }
  void start() final;
  void stop() final;
  /// None before the first start.
  std::vector<Measurement> measurements() const final;
  Header header() const final;

  /// For a stopped instrument whose measurements do not add up: the figure for each path above them, by its levels
  /// joined with "/". The empty path is the whole.
  virtual std::vector<Measurement> totals() const { return {}; }

 private:
  virtual void on_start() = 0;
  virtual void on_stop() = 0;
  virtual std::vector<Measurement> measure() const = 0;
  virtual Header describe() const { return {}; }

  bool has_results() const;

  enum class Phase : std::uint8_t { fresh, started, stopped };
  std::string name_;
  Phase phase_ = Phase::fresh;
};

/// The levels of a path. A "/" at either end, or several in a row, add none: ONNX names nodes like "/stem/Conv".
std::vector<std::string_view> levels_of(std::string_view path);

inline constexpr std::string_view kSchedulerTimer = "scheduler_timer";

enum class TimerMode : std::uint8_t { durations, timestamps };

std::unique_ptr<Instrument> make_kernel_timer(std::string_view name, TimerMode mode);
std::unique_ptr<Instrument> make_scheduler_timer(std::string_view name, TimerMode mode);
std::unique_ptr<Instrument> make_memory_meter(std::string_view name);
std::unique_ptr<Instrument> make_cpu_counters(std::string_view name);

}  // namespace kernlap
