#pragma once

#include <ostream>

#include "analyse/export/tracks.hpp"

namespace kernlap::exporter {

/// Chrome's JSON trace event format.
void write_chrome(std::ostream& out, const timeline::Timeline& timeline, const Window& window);

}  // namespace kernlap::exporter
