#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kernlap/error.hpp"

namespace kernlap {

struct Measurement {
  std::string name;
  std::optional<double> value;  ///< Empty if it is unavailable.
  std::string unit;             ///< "ns" for times.
};

/// Facts about what was measured: for each subject, such as a layer's path, its keys and values.
using Header = std::map<std::string, std::map<std::string, std::string>>;

/// Measures whatever happens between start() and stop(). One instrument is for one thread at a time, but any number may
/// run at once, and stop in any order. Override what you need: the defaults do nothing.
///
/// The built-in instruments throw Error for start() while started, for stop() while not, and for measurements() while
/// started. Each start() discards the measurements before it.
class KERNLAP_API Instrument {
 public:
  virtual ~Instrument() = default;

  virtual std::string name() const { return "instrument"; }

  /// Around all the iterations of a Profiler's run, warm-up included.
  virtual void begin_run() {}
  virtual void end_run() {}

  virtual void start() {}
  virtual void stop() {}

  /// Waits for the work that it covers.
  virtual std::vector<Measurement> measurements() const { return {}; }
  virtual Header header() const { return {}; }

  /// Whether the measurements under one path add up to a figure for that path, as durations do and timestamps do not.
  virtual bool is_additive() const { return false; }
};

/// "kernel_timer", "kernel_timestamps", "scheduler_timer", "scheduler_timestamps", "wall_clock", "opencl_memory" or
/// "cpu_counters". Throws Error for another name.
KERNLAP_API std::unique_ptr<Instrument> make_instrument(std::string_view name);

enum class TimeUnit : std::uint8_t { ns, us, ms, s };
enum class CountUnit : std::uint8_t { ones, thousands, millions };

struct Units {
  TimeUnit time = TimeUnit::ns;       ///< For measurements in "ns".
  CountUnit count = CountUnit::ones;  ///< For all others: "cycles" becomes "k cycles" or "M cycles".
};

/// A measurement as an instrument gave it, in other units.
KERNLAP_API Measurement in_units(Measurement measurement, Units units);

}  // namespace kernlap
