#pragma once

#include <filesystem>
#include <ostream>

#include "analyse/report/flames.hpp"

namespace kernlap::exporter {

/// A line for each path, as flamegraph.pl, inferno and speedscope read: "frame;frame;frame nanoseconds".
void write_folded(std::ostream& out, const analysis::Flames& flames, bool of_idle_time);

/// pprof's profile.proto, with both device and idle time. Throws Error.
void write_pprof(const std::filesystem::path& path, const analysis::Flames& flames, bool idle_is_default);

}  // namespace kernlap::exporter
