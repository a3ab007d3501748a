#pragma once

#include <ostream>

#include "analyse/export/tracks.hpp"

namespace kernlap::exporter {

/// Chrome's JSON trace event format.
void write_chrome(std::ostream& out, const analysis::Survey& survey, const Window& window);

}  // namespace kernlap::exporter
