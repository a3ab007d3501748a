#include <iostream>

#include "analyse/export/explain_text.hpp"
#include "analyse/export/json.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"

namespace kernlap::cli {

int explain(const ExplainOptions& options) {
  const timeline::Timeline timeline = load_with_progress(options.traces, options.sites);
  analysis::Explanation explanation = analysis::explain({timeline, options.selection}, options.what_ifs);
  if (options.format == Format::json) {
    exporter::write_json(std::cout, timeline, explanation);
    return 0;
  }
  exporter::Terminal out = standard_output();
  exporter::print_explanation(out, explanation, timeline.processes.size());
  explanation.warnings.insert(explanation.warnings.end(), timeline.warnings.begin(), timeline.warnings.end());
  out.warnings(explanation.warnings);
  return 0;
}

}  // namespace kernlap::cli
