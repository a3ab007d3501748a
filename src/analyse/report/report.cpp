#include "analyse/report/report.hpp"

#include "analyse/report/command_reports.hpp"
#include "analyse/report/host_reports.hpp"
#include "analyse/report/memory_report.hpp"
#include "analyse/report/scope_reports.hpp"
#include "analyse/report/site_reports.hpp"

namespace kernlap::analysis {

std::unique_ptr<ReportGatherer> report_gatherer(Subject subject, const Split& split) {
  switch (subject) {
    case Subject::site: return by_site(split);
    case Subject::gap: return by_gap(split);
    case Subject::kernel: return by_kernel(split);
    case Subject::layer: return by_layer(split);
    case Subject::task: return by_task(split);
    case Subject::transfer: return by_transfer(split);
    case Subject::api: return by_api(split);
    case Subject::queue: return by_queue();
    case Subject::build: return by_build(split);
    case Subject::process: return by_process();
    case Subject::memory: break;
  }
  return by_memory(split);
}

}  // namespace kernlap::analysis
