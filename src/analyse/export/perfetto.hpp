#pragma once

#include <ostream>

#include "analyse/export/tracks.hpp"

namespace kernlap::exporter {

/// Perfetto's protobuf format, as track events.
void write_perfetto(std::ostream& out, const analysis::Survey& survey, const Window& window);

}  // namespace kernlap::exporter
