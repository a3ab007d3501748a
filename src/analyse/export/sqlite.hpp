#pragma once

#include <filesystem>

#include "analyse/timeline/timeline.hpp"

namespace kernlap::exporter {

/// Writes the tables of schema.sql. Throws Error, and then leaves any earlier file as it was.
void write_sqlite(const std::filesystem::path& path, const timeline::Timeline& timeline, bool has_build_logs);

}  // namespace kernlap::exporter
