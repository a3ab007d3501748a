// The distributions beside the HTML report's rows.
#pragma once

#include "analyse/report/report.hpp"

namespace kernlap::exporter::page {

/// {min, max, counts}, with bins of equal width on a logarithmic scale; null for no durations.
std::string histogram(const analysis::Durations& durations);

/// Gives [[name, histogram]], under the names of that report's rows. That is empty for a subject that has none.
class Histograms : public analysis::Gatherer<std::string> {
 public:
  explicit Histograms(analysis::Subject subject) : subject_(subject) {}
  std::string finish() override;

 private:
  void add_process(const analysis::ProcessRun& part) override;

  analysis::Subject subject_;
  std::map<std::string, analysis::Durations, std::less<>> durations_;
};

}  // namespace kernlap::exporter::page
