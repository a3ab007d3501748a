#include <iostream>

#include "analyse/export/explain_text.hpp"
#include "analyse/export/json.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"

namespace kernlap::cli {

int explain(const ExplainOptions& options) {
  const timeline::Source source = open_traces(options.traces, options.sites);
  const analysis::Survey survey = survey_of(source, options.selection);
  analysis::Explanation explanation = analysis::explain(survey, options.what_ifs);
  if (options.format == Format::json) {
    exporter::write_json(std::cout, survey, explanation);
    return 0;
  }
  exporter::Terminal out = standard_output();
  exporter::print_explanation(out, explanation, source.outline().processes);
  explanation.warnings.insert(explanation.warnings.end(), survey.warnings().begin(), survey.warnings().end());
  out.warnings(explanation.warnings);
  return 0;
}

}  // namespace kernlap::cli
