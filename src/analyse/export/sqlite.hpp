#pragma once

#include <filesystem>

#include "analyse/account/survey.hpp"

namespace kernlap::exporter {

/// Writes the tables of schema.sql. Throws Error, and then leaves any earlier file as it was.
void write_sqlite(const std::filesystem::path& path, const analysis::Survey& survey, bool has_build_logs);

}  // namespace kernlap::exporter
