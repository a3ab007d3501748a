// Every answer is a fold over a trace's batches. A small trace is one batch, and a long one streams through on all
// cores.
#pragma once

#include <memory>

#include "analyse/account/run.hpp"
#include "analyse/timeline/source.hpp"

namespace kernlap::analysis {

/// It may keep nothing that points into a batch, apart from sites.
class Fold {
 public:
  virtual ~Fold() = default;
  /// Does what it can with one batch alone, on any thread. It gives the rest of its work, and that is done batch by
  /// batch, in order.
  virtual std::function<void()> prepare(const Run& run) {
    return [this, &run] { add(run); };
  }

 protected:
  virtual void add(const Run& run) {
    for (const ProcessRun& part : run.processes) add_process(part);
  }
  virtual void add_process(const ProcessRun& /*part*/) {}
};

template <class Answer>
class Gatherer : public Fold {
 public:
  /// Call it once, after the last batch.
  virtual Answer finish() = 0;
};

/// The batches of a selection. Its source, timeline or run must outlive it. Its functions throw Error if the selection
/// is empty.
class Survey {
 public:
  explicit Survey(const timeline::Source& source, const Selection& selection = {}, timeline::Progress progress = {});
  Survey(const timeline::Timeline& timeline, const Selection& selection = {});
  Survey(const Run& run) : run_(&run) {}

  /// Goes through the trace once, for all of them.
  void feed(std::span<Fold* const> folds) const;
  void feed(std::initializer_list<Fold*> folds) const { feed(std::span(folds)); }
  void for_each(const std::function<void(const Run&)>& visit) const;
  template <class Answer>
  Answer gather(const std::unique_ptr<Gatherer<Answer>>& gatherer) const {
    feed({gatherer.get()});
    return gatherer->finish();
  }

  bool is_sampled() const { return run_ != nullptr ? run_->timeline.is_sampled() : source_->outline().is_sampled; }
  bool has_stacks() const { return run_ != nullptr ? run_->timeline.has_stacks() : source_->outline().has_stacks; }
  /// Null if it was given a timeline or a run.
  const timeline::Source* source() const { return source_; }
  /// Null for a stream.
  const Run* only_batch() const { return run_; }
  /// For a stream, these come of the latest time through it.
  const std::vector<std::string>& warnings() const { return run_ != nullptr ? run_->timeline.warnings : warnings_; }

 private:
  const timeline::Source* source_ = nullptr;
  Selection selection_;
  timeline::Progress progress_;
  std::vector<timeline::Batch> batches_;
  mutable std::vector<std::string> warnings_;

  std::unique_ptr<const timeline::Timeline> own_timeline_;
  std::unique_ptr<const Run> own_run_;
  const Run* run_ = nullptr;
};

}  // namespace kernlap::analysis
