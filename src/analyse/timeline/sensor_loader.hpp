#pragma once

#include <filesystem>

#include "analyse/timeline/timeline.hpp"

namespace kernlap::timeline {

/// Those in a run's own file, with `shift` added to their times. Damage only loses readings.
std::vector<Sensor> load_sensors(const std::filesystem::path& run_file, Nanoseconds shift);

/// The readings that hold from `begin` until `end`. The first is moved to `begin`, if it came before that.
std::vector<std::pair<Nanoseconds, std::int64_t>> readings_within(const Sensor& sensor, Nanoseconds begin,
                                                                  Nanoseconds end);

}  // namespace kernlap::timeline
