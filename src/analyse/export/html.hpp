#pragma once

#include <ostream>

#include "analyse/compare/diff.hpp"
#include "analyse/export/tracks.hpp"

namespace kernlap::exporter {

/// What the page needs of an earlier run, to compare with it.
struct Baseline {
  Baseline(std::string trace_name, const analysis::Survey& survey);

  std::string name;
  std::map<analysis::Subject, analysis::RunSummary> summaries;
};

struct PageOptions {
  std::string name;  ///< Of the trace.
  Window window;     ///< Limits the timeline alone.
  std::optional<Baseline> baseline;
  bool has_build_logs = false;
};

/// One page that needs no other file: the sources in page/, around the analyses' results as JSON.
void write_html(std::ostream& out, const analysis::Survey& survey, const PageOptions& options);

}  // namespace kernlap::exporter
