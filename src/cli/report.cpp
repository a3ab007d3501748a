#include <algorithm>
#include <iostream>

#include "analyse/export/csv.hpp"
#include "analyse/export/json.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"

namespace kernlap::cli {

int report(const ReportOptions& options) {
  const timeline::Timeline timeline = load_with_progress(options.traces, options.sites);
  const analysis::Run run(timeline, options.selection);
  const analysis::Report result = analysis::report(run, options.subject, options.split);
  switch (options.format) {
    case Format::table: {
      exporter::Terminal out = standard_output();
      out.overview(analysis::overview(run));
      out.report(result);
      const auto ranks =
          std::ranges::count_if(timeline.processes, [](const auto& process) { return process.rank.has_value(); });
      if (ranks > 1 && options.subject != analysis::Subject::process)
        out.report(analysis::report(run, analysis::Subject::process));
      out.warnings(timeline.warnings);
      break;
    }
    case Format::csv:
      exporter::write_csv(std::cout, result.table);
      standard_error().warnings(timeline.warnings);
      break;
    case Format::json: exporter::write_json(std::cout, analysis::overview(run), result); break;
  }
  return 0;
}

}  // namespace kernlap::cli
