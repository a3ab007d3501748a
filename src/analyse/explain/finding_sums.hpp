// The findings of a whole run. In a stream, each batch has its own, which add up; and some come only from comparing
// the batches.
#pragma once

#include "analyse/explain/batch_answers.hpp"
#include "analyse/explain/trends.hpp"

namespace kernlap::analysis {

class FindingSums {
 public:
  void add(const Run& run, BatchAnswers& answers);
  /// The largest saving first.
  std::vector<Finding> ranked(const Yardstick& yardstick) &&;

 private:
  struct Sum {
    Finding finding;  ///< Of the batch in which it weighed most.
    std::string place;
    Nanoseconds at_stake = 0;
    Nanoseconds saving = 0;
    std::size_t batches = 0;
  };
  void add_to_sum(const ProcessRun& part, Finding finding);
  std::optional<Finding> finished(Sum sum, const Yardstick& yardstick) const;

  std::vector<Finding> findings_;
  std::map<std::tuple<std::string, Phase, std::string>, Sum> sums_;
  std::size_t batches_ = 0;
  Nanoseconds steady_work_ = 0;
  bool has_launches_ = false;
  bool has_several_processes_ = false;
  std::map<timeline::Index, RankLoad> ranks_;
  std::map<timeline::Index, DriftTrend> drifts_;
  std::map<timeline::Index, LeakTrend> leaks_;
};

}  // namespace kernlap::analysis
