#pragma once

#include "analyse/account/survey.hpp"
#include "analyse/export/database.hpp"

namespace kernlap::exporter {

/// Fills the tables of schema.sql that hold a trace's own records, its phases and its iterations.
std::unique_ptr<analysis::Gatherer<void>> row_writer(Database& database);

}  // namespace kernlap::exporter
