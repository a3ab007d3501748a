#include "analyse/account/survey.hpp"

#include <condition_variable>
#include <thread>

#include "analyse/timeline/warnings.hpp"
#include "base/parallel.hpp"

namespace kernlap::analysis {
namespace {

/// Lets threads go on one at a time, by their numbers.
class Turns {
 public:
  /// False if a thread before it has failed.
  bool wait_for(std::size_t number) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return next_ == number || has_failed_; });
    return !has_failed_;
  }
  void end(bool has_failed) {
    const std::lock_guard lock(mutex_);
    has_failed ? void(has_failed_ = true) : void(++next_);
    changed_.notify_all();
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::size_t next_ = 0;
  bool has_failed_ = false;
};

/// Each has one batch in memory.
std::size_t threads_for(std::span<const timeline::Batch> batches) {
  constexpr std::size_t kMostRecordsInMemory = 3'000'000;
  const std::size_t largest = std::ranges::max_element(batches, {}, &timeline::Batch::records)->records;
  return std::clamp<std::size_t>(kMostRecordsInMemory / (largest + 1), 1, usable_cores());
}

}  // namespace

Survey::Survey(const timeline::Timeline& timeline, const Selection& selection)
    : own_run_(std::make_unique<Run>(timeline, selection)), run_(own_run_.get()) {}

Survey::Survey(const timeline::Source& source, const Selection& selection, timeline::Progress progress)
    : source_(&source), selection_(selection), progress_(std::move(progress)) {
  if (!source.is_small()) {
    const Interval times = selection.times_within(source.outline().end);
    batches_ = source.plan(times.begin, times.end);
    if (batches_.size() > 1) return;
    own_timeline_ = std::make_unique<timeline::Timeline>(source.load_alone(batches_.front()));
  }
  own_run_ = std::make_unique<Run>(own_timeline_ ? *own_timeline_ : source.all(), selection);
  run_ = own_run_.get();
}

void Survey::feed(std::span<Fold* const> folds) const {
  if (run_ != nullptr) {
    for (Fold* fold : folds) fold->prepare (*run_)();
    return;
  }
  Turns turns;
  timeline::Warnings warnings;
  bool has_time = false;
  const std::thread::id caller = std::this_thread::get_id();
  const auto take = [&](std::size_t number) {
    timeline::Timeline timeline = source_->load(batches_[number]);
    const Run run(timeline, selection_);
    std::vector<std::function<void()>> rest;
    rest.reserve(folds.size());
    for (Fold* fold : folds) rest.push_back(fold->prepare(run));
    if (!turns.wait_for(number)) return;
    warnings.add(timeline);
    if (number + 1 == batches_.size())
      timeline.warnings = warnings_ = warnings.after(source_->warnings(), source_->outline());
    has_time |= run.wall() > 0;
    for (const auto& step : rest) step();
    turns.end(false);
  };
  for_each_on(threads_for(batches_), batches_.size(), [&](std::size_t number) {
    try {
      take(number);
      if (progress_ && std::this_thread::get_id() == caller)
        progress_(static_cast<double>(number) / static_cast<double>(batches_.size()));
    } catch (...) {
      turns.end(true);
      throw;
    }
  });
  if (progress_) progress_(1);
  if (!has_time && !selection_.is_whole() && !selection_.may_be_empty) selection_.refuse_as_empty();
}

void Survey::for_each(const std::function<void(const Run&)>& visit) const {
  struct Visitor : Fold {
    explicit Visitor(const std::function<void(const Run&)>& its_visit) : visit(its_visit) {}
    void add(const Run& run) override { visit(run); }
    const std::function<void(const Run&)>& visit;
  } visitor(visit);
  feed({&visitor});
}

}  // namespace kernlap::analysis
