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

enum class TimerMode : std::uint8_t { durations, timestamps };

std::unique_ptr<Instrument> make_kernel_timer(std::string_view name, TimerMode mode);
std::unique_ptr<Instrument> make_scheduler_timer(std::string_view name, TimerMode mode);
std::unique_ptr<Instrument> make_memory_meter(std::string_view name);
std::unique_ptr<Instrument> make_cpu_counters(std::string_view name);

}  // namespace kernlap
