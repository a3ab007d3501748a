#pragma once

#include <string>

#include "base/clock.hpp"

namespace kernlap {

/// Reads "1.5s", "200 MS", "2min" or "1m30s". Only 0 needs no unit, and it may have a sign. Throws Error, which names
/// `option`.
Nanoseconds parse_time(std::string_view option, const std::string& text);

}  // namespace kernlap
