#include <iostream>

#include "analyse/export/csv.hpp"
#include "analyse/export/json.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"

namespace kernlap::cli {

int report(const ReportOptions& options) {
  const timeline::Source source = open_traces(options.traces, options.sites);
  const auto whole = analysis::overview_gatherer();
  const auto rows = report_gatherer(options.subject, options.split);
  const auto ranks = report_gatherer(analysis::Subject::process);
  const bool shows_ranks =
      options.format == Format::table && source.outline().ranks > 1 && options.subject != analysis::Subject::process;
  std::vector<analysis::Fold*> folds{rows.get(), whole.get()};
  if (shows_ranks) folds.push_back(ranks.get());
  survey_of(source, options.selection).feed(folds);
  const analysis::Overview overview = whole->finish();
  const analysis::Report result = rows->finish();
  switch (options.format) {
    case Format::table: {
      exporter::Terminal out = standard_output();
      out.overview(overview);
      out.report(result);
      if (shows_ranks) out.report(ranks->finish());
      if (overview.dropped) out.dropped(*overview.dropped, name_of(options.subject));
      out.warnings(overview.warnings);
      break;
    }
    case Format::csv:
      exporter::write_csv(std::cout, result.table);
      standard_error().warnings(overview.warnings);
      break;
    case Format::json: exporter::write_json(std::cout, overview, result); break;
  }
  return 0;
}

}  // namespace kernlap::cli
