#pragma once

#include "analyse/account/survey.hpp"

namespace kernlap::analysis {

enum class Subject : std::uint8_t { kernel, layer, transfer, api, task, queue, build, memory, process, site, gap };

/// As `--by` has them.
inline constexpr std::array kSubjectNames{"kernel", "layer",  "transfer", "api",  "task", "queue",
                                          "build",  "memory", "process",  "site", "gap"};
inline std::string name_of(Subject subject) { return kSubjectNames.at(static_cast<std::size_t>(subject)); }

/// What to show apart, besides names. Each applies where it means something.
struct Split {
  bool process = false;
  bool device = false;
  bool size = false;     ///< A kernel's global and local size, or a transfer's bytes.
  bool options = false;  ///< A kernel's source and build options.
  bool phase = false;    ///< Commands of the warm-up and of the steady state.
  bool site = false;     ///< Commands, by where they were enqueued.
};

using ReportGatherer = Gatherer<Report>;

/// It throws Error if it needs stacks, and the trace has none.
std::unique_ptr<ReportGatherer> report_gatherer(Subject subject, const Split& split = {});

inline Report report(const Survey& survey, Subject subject, const Split& split = {}) {
  return survey.gather(report_gatherer(subject, split));
}

}  // namespace kernlap::analysis
