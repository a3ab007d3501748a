#pragma once

#include <functional>

#include "kernlap/instrument.hpp"

namespace kernlap {

struct Statistics {
  double min = 0;
  double max = 0;
  double mean = 0;
  double median = 0;
  /// The sample standard deviation over the mean, as a fraction. Empty for a single sample or a mean of 0.
  std::optional<double> relative_deviation;
};

/// An instrument, a part of a path, or a measurement.
struct KERNLAP_API ProfileNode {
  std::string name;
  std::string unit;             ///< Empty if the node only groups others.
  std::vector<double> samples;  ///< One for each iteration in which it had a value.
  std::vector<ProfileNode> children;

  /// Empty without samples.
  std::optional<Statistics> statistics() const;
};

struct KERNLAP_API Profile {
  std::size_t iterations = 0;
  /// A tree for each instrument. Measurements are matched across iterations by name, and listed as they first appeared.
  std::vector<ProfileNode> instruments;
  Header header;

  /// The node at a path such as "kernel_timer/block1". Extra slashes are ignored. Throws Error if there is none.
  const ProfileNode& at(std::string_view path) const;

  std::string text(Units units = {}) const;
  std::string json(Units units = {}) const;
};

/// Runs instruments over iterations. For one thread at a time; several profilers may overlap.
class KERNLAP_API Profiler {
 public:
  /// `names` are those of make_instrument.
  explicit Profiler(const std::vector<std::string>& names = {});
  // Or {"a", "b"} could mean a vector made from two iterators.
  Profiler(std::initializer_list<std::string> names) : Profiler(std::vector(names)) {}

  /// Throws Error if it is null, or its name is taken.
  Profiler& add(std::unique_ptr<Instrument> instrument);

  /// Calls `iteration` `warm_up` times unmeasured, and then `iterations` times. Instruments start in order and stop in
  /// reverse, also if it throws. The wall clock covers device work only if `iteration` waits for it.
  Profile run(const std::function<void()>& iteration, std::size_t iterations = 10, std::size_t warm_up = 1);

 private:
  std::vector<std::unique_ptr<Instrument>> instruments_;
};

}  // namespace kernlap
