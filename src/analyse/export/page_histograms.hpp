// The distributions beside the HTML report's rows.
#pragma once

#include "analyse/report/report.hpp"

namespace kernlap::exporter::page {

/// {min, max, counts}, with bins of equal width on a logarithmic scale; null for no durations.
std::string histogram(std::span<const Nanoseconds> durations);

/// [[name, histogram]], under the names of that report's rows. Empty for a subject that has none.
std::string histograms(const timeline::Timeline& timeline, analysis::Subject subject);

}  // namespace kernlap::exporter::page
