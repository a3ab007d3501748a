#include "analyse/timeline/started_ranges.hpp"

#include <numeric>
#include <set>
#include <utility>

namespace kernlap::timeline {
namespace {

struct StartedRange {
  Nanoseconds begin = 0;
  Nanoseconds end = 0;
  Index thread = 0;
  Index label = 0;
};

/// In the order of their beginnings. One that was never ended lasts for ever.
std::vector<StartedRange> pair_with_spans(const Process& process, std::vector<RangeStart> starts) {
  std::ranges::stable_sort(starts, {}, &RangeStart::time);
  std::vector<StartedRange> ranges;
  ranges.reserve(starts.size());
  for (const auto& [time, thread, label] : starts)
    ranges.push_back({time, std::numeric_limits<Nanoseconds>::max(), thread, label});
  for (const Span& span : process.spans) {
    const auto alike = std::ranges::equal_range(ranges, span.begin, {}, &StartedRange::begin);
    // A range may have been renamed, so its name counts only where several began in one nanosecond.
    auto range = std::ranges::find(alike, process.labels[span.label].name,
                                   [&](const StartedRange& other) { return process.labels[other.label].name; });
    if (range == alike.end()) range = alike.begin();
    if (range != alike.end()) *range = {span.begin, span.end, range->thread, span.label};
  }
  return ranges;
}

bool any_cross(const Process& process, std::span<const StartedRange> ranges) {
  std::vector<std::vector<Nanoseconds>> open_until(process.threads.size());
  for (const StartedRange& range : ranges) {
    std::vector<Nanoseconds>& open = open_until[range.thread];
    while (!open.empty() && open.back() <= range.begin) open.pop_back();
    if (!open.empty() && open.back() < range.end) return true;
    open.push_back(range.end);
  }
  return false;
}

/// Finds the one label that stands for each recorded one. A started range that outlives its parent was recorded under
/// several paths, and keeps the last. If started ranges cross, none is inside another.
class Relabelling {
 public:
  Relabelling(std::vector<Label>& labels, std::span<const StartedRange> ranges, bool they_cross)
      : labels_(labels), recorded_parents_(labels.size()), new_labels_(labels.size(), kNone), they_cross_(they_cross) {
    std::ranges::transform(labels, recorded_parents_.begin(), &Label::parent);
    for (const StartedRange& range : ranges) {
      started_names_.insert(labels[range.label].name);
      last_places_.emplace(labels[range.label].parent, labels[range.label].name);
    }
    for (Index label = 0; label < labels.size(); ++label) relabel(label);
  }

  Index operator()(Index recorded) const { return recorded != kNone ? new_labels_[recorded] : kNone; }
  Index recorded_parent(Index recorded) const { return recorded_parents_[recorded]; }

 private:
  using Place = std::pair<Index, std::string_view>;

  bool is_started(Index label) const { return label != kNone && started_names_.contains(labels_[label].name); }

  Index lasting_parent(Index label) const {
    if (!is_started(label)) return recorded_parents_[label];
    for (Index parent = recorded_parents_[label];; parent = recorded_parents_[parent]) {
      if (last_places_.contains({parent, labels_[label].name})) return parent;
      if (parent == kNone) return recorded_parents_[label];
    }
  }

  /// It recurses no deeper than scopes may nest.
  Index relabel(Index label) {
    if (label == kNone || new_labels_[label] != kNone) return (*this)(label);
    Index parent = lasting_parent(label);
    while (they_cross_ && is_started(label) && is_started(parent)) parent = recorded_parents_[parent];
    parent = relabel(parent);
    const Index chosen = by_place_.try_emplace({parent, labels_[label].name}, label).first->second;
    labels_[label].parent = parent;
    if (chosen != label) labels_[chosen].facts.merge(labels_[label].facts);
    return new_labels_[label] = chosen;
  }

  std::vector<Label>& labels_;
  std::vector<Index> recorded_parents_;
  std::vector<Index> new_labels_;
  std::set<std::string_view> started_names_;
  std::set<Place> last_places_;
  std::map<Place, Index> by_place_;
  bool they_cross_;
};

/// The started ranges that are open at a time which only moves forward.
class OpenRanges {
 public:
  explicit OpenRanges(std::span<const StartedRange> ranges) : coming_(ranges) {}

  /// In the order of their beginnings.
  std::span<const StartedRange> at(Nanoseconds time) {
    for (; !coming_.empty() && coming_.front().begin <= time; coming_ = coming_.subspan(1))
      open_.push_back(coming_.front());
    std::erase_if(open_, [&](const StartedRange& range) { return range.end <= time; });
    return open_;
  }

 private:
  std::span<const StartedRange> coming_;
  std::vector<StartedRange> open_;
};

void place_commands(Process& process, std::span<const StartedRange> ranges, const Relabelling& relabel) {
  std::vector<Index> order(process.commands.size());
  std::iota(order.begin(), order.end(), 0);
  const auto call_of = [&](Index index) -> const Call& { return process.calls[process.commands[index].call]; };
  std::ranges::stable_sort(order, {}, [&](Index index) { return call_of(index).begin; });

  OpenRanges open(ranges);
  std::vector<Index> last_counted(process.labels.size(), kNone);
  for (const Index index : order) {
    const auto count_in = [&](Index label, bool is_own) {
      for (; label != kNone && std::exchange(last_counted[label], index) != index;
           label = process.labels[label].parent) {
        if (!is_own) process.overlaps.push_back({index, label});
      }
    };
    Command& command = process.commands[index];
    const Index recorded = command.scope;
    const std::span<const StartedRange> around = open.at(call_of(index).begin);
    command.scope = relabel(recorded == kNone && !around.empty() ? around.back().label : recorded);
    count_in(command.scope, true);
    for (Index outer = recorded; outer != kNone; outer = relabel.recorded_parent(outer))
      count_in(relabel(outer), false);
    for (const StartedRange& range : around) {
      if (recorded == kNone || range.thread == call_of(index).thread) count_in(relabel(range.label), false);
    }
  }
  std::ranges::stable_sort(process.overlaps, {}, &Overlap::command);
}

}  // namespace

void resolve_started_ranges(Process& process, std::vector<RangeStart> starts) {
  if (starts.empty()) return;
  const std::vector<StartedRange> ranges = pair_with_spans(process, std::move(starts));
  const Relabelling relabel(process.labels, ranges, any_cross(process, ranges));
  place_commands(process, ranges, relabel);
  for (Span& span : process.spans) span.label = relabel(span.label);
  for (Task& task : process.tasks) task.scope = relabel(task.scope);
}

}  // namespace kernlap::timeline
