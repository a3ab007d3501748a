// The part of a run that the HTML report's timeline shows.
#pragma once

#include "analyse/explain/explain.hpp"
#include "analyse/export/tracks.hpp"

namespace kernlap::exporter::page {

/// What page/timeline.js reads. Where `asked` holds more slices than a page can, it covers only a part, and says so.
std::string tracks(const analysis::Run& run, const analysis::Explanation& explanation, const Window& asked,
                   bool is_excerpt = false);

}  // namespace kernlap::exporter::page
