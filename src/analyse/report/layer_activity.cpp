#include "analyse/report/layer_activity.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "analyse/report/rows.hpp"
#include "trace/facts.hpp"

namespace kernlap::analysis {
namespace {

Nanoseconds mean_per_inference(const std::vector<Nanoseconds>& times, std::int64_t inferences) {
  return std::accumulate(times.begin(), times.end(), Nanoseconds{0}, add_saturating) / inferences;
}

/// The median, over the inferences, of the sum of each one's share of `times`, which are in order.
Cell time_per_inference(const std::vector<Nanoseconds>& times, std::int64_t inferences, bool may_vary) {
  if (times.empty()) return 0;
  if (std::ssize(times) % inferences != 0) return may_vary ? Cell(mean_per_inference(times, inferences)) : Cell();
  const std::int64_t each = std::ssize(times) / inferences;
  std::vector<Nanoseconds> sums;
  for (auto first = times.begin(); first != times.end(); first += each)
    sums.push_back(std::accumulate(first, first + each, Nanoseconds{0}, add_saturating));
  return median(sums);
}

/// A span or a task.
struct LayerStay {
  timeline::Span span;
  std::vector<Nanoseconds>* times;
  std::size_t position;
};

/// A Loop's span or task may last while its thread runs the body, whose layers have that time themselves.
void take_out_bodies(const timeline::Process& process, std::vector<LayerStay> stays) {
  std::ranges::stable_sort(stays, [](const LayerStay& a, const LayerStay& b) {
    return std::tie(a.span.thread, a.span.begin, b.span.end) < std::tie(b.span.thread, b.span.begin, a.span.end);
  });
  std::vector<const LayerStay*> open;
  for (const LayerStay& stay : stays) {
    const timeline::Span& span = stay.span;
    while (!open.empty() && (open.back()->span.thread != span.thread || open.back()->span.end < span.end))
      open.pop_back();
    if (!open.empty() && open.back()->span.label != span.label &&
        process.labels[span.label].facts.contains(trace::fact::kWithin)) {
      Nanoseconds& outer = (*open.back()->times)[open.back()->position];
      outer -= std::min(outer, span.end - span.begin);
    }
    open.push_back(&stay);
  }
}

}  // namespace

Cell LayerActivity::device_time(std::int64_t inferences, bool may_vary) const {
  if (durations.count() != count) return {};
  // The commands of a branch that only some inferences take may divide evenly by chance.
  if (may_vary && std::ssize(spans) % inferences != 0) return mean_per_inference(durations.in_order(), inferences);
  return time_per_inference(durations.in_order(), inferences, may_vary);
}

Cell LayerActivity::host_time(std::int64_t inferences, bool may_vary) const {
  const Cell enqueueing = time_per_inference(spans, inferences, may_vary);
  const Cell computing = time_per_inference(tasks, inferences, may_vary);
  if ((spans.empty() && !may_vary) || enqueueing == Cell() || computing == Cell()) return {};
  return add_saturating(std::get<std::int64_t>(enqueueing), std::get<std::int64_t>(computing));
}

std::vector<LayerActivity> layer_activity(const timeline::Process& process) {
  std::vector<LayerActivity> layers(process.labels.size());
  const bool has_bodies = std::ranges::any_of(
      process.labels, [](const timeline::Label& label) { return label.facts.contains(trace::fact::kWithin); });
  std::vector<LayerStay> stays;
  const auto add_stay = [&](std::vector<Nanoseconds>& times, const timeline::Span& span) {
    if (has_bodies && process.labels[span.label].facts.contains(trace::fact::kStatus))
      stays.push_back({span, &times, times.size()});
    times.push_back(span.end - span.begin);
  };
  for (const timeline::Span& span : process.spans) add_stay(layers[span.label].spans, span);
  for (const timeline::Task& task : process.tasks) {
    if (!task.is_piece && task.scope != timeline::kNone)
      add_stay(layers[task.scope].tasks, {task.begin, task.end, task.thread, task.scope});
  }
  take_out_bodies(process, std::move(stays));
  for (const timeline::Command& command : process.commands) {
    if (command.scope == timeline::kNone || command.work == trace::Work::marker) continue;
    LayerActivity& layer = layers[command.scope];
    add(layer, process, command);
    if (std::ranges::count(layer.kernels, process.name_of(command)) == 0)
      layer.kernels.push_back(process.name_of(command));
  }
  return layers;
}

}  // namespace kernlap::analysis
