#pragma once

#include <ostream>

#include "analyse/table/table.hpp"

namespace kernlap::exporter {

/// RFC 4180, with the columns' keys as the header and an empty field for what is unknown.
void write_csv(std::ostream& out, const analysis::Table& table);

}  // namespace kernlap::exporter
