#include "analyse/export/page_timeline.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "analyse/export/counters.hpp"
#include "analyse/export/page_json.hpp"

namespace kernlap::exporter::page {
namespace {

/// About 3 MB of page.
constexpr std::size_t kMostSlices = 50'000;

using SteadyIterations = std::span<const analysis::Interval>;

bool overlaps(const Window& window, Nanoseconds begin, Nanoseconds end) {
  return end >= window.from && begin <= window.to;
}

/// The latest end that keeps a window within kMostSlices. Empty if it is within that already.
std::optional<Nanoseconds> end_that_fits(const timeline::Timeline& timeline, const Window& window) {
  std::vector<Nanoseconds> beginnings;
  const auto add = [&](Nanoseconds begin, Nanoseconds end) {
    if (overlaps(window, begin, end)) beginnings.push_back(begin);
  };
  for (const timeline::Process& process : timeline.processes) {
    for (const timeline::Span& span : process.spans) add(span.begin, span.end);
    for (const timeline::Task& task : process.tasks) add(task.begin, task.end);
    for (const timeline::Call& call : process.calls) add(call.begin, call.end);
    for (const timeline::Command& command : process.commands) {
      const Nanoseconds enqueued = process.calls[command.call].end;
      command.timed() ? add(command.start, command.end) : add(enqueued, enqueued);
    }
  }
  if (beginnings.size() <= kMostSlices) return {};
  std::ranges::nth_element(beginnings, beginnings.begin() + kMostSlices);
  return std::max(window.from, beginnings[kMostSlices] - 1);
}

/// Prefers whole iterations of the steady state, unless the user chose where to begin.
Window window_that_fits(const timeline::Timeline& timeline, Window window, SteadyIterations steady) {
  if (window.from == 0 && !steady.empty() && steady.front().end <= window.to) window.from = steady.front().begin;
  const Nanoseconds limit = end_that_fits(timeline, window).value_or(window.to);
  window.to = limit;
  for (const auto& iteration : steady) {
    // Not at the price of most of the window.
    if (iteration.end <= limit && iteration.end - window.from > (limit - window.from) / 2) window.to = iteration.end;
  }
  return window;
}

/// A slice's name and beginning, which tell it from the others of its process. A call that compiled has no name here.
using SliceKey = std::pair<std::string_view, Nanoseconds>;

std::optional<SliceKey> slice_of(const timeline::Process& process, const analysis::PathStep& step) {
  switch (step.kind) {
    case analysis::PathStep::Kind::command:
      return SliceKey(process.name_of(process.commands[step.index]), process.commands[step.index].start);
    case analysis::PathStep::Kind::task:
      return SliceKey(process.labels[process.tasks[step.index].name].name, process.tasks[step.index].begin);
    case analysis::PathStep::Kind::build: return SliceKey({}, step.start);
    default: return {};
  }
}

/// A slice is [begin, duration or null, name, category, is critical, arguments, arrows out, arrows in]. Text is a
/// position in `strings`. An argument is [key, number], or [key, null, text].
class PageTracks : public TrackSink {
 public:
  PageTracks(std::size_t path_process, std::set<SliceKey> critical)
      : path_process_(path_process), critical_(std::move(critical)) {}

  void process(std::uint32_t /*pid*/, const std::string& /*name*/) override { ++processes_; }

  void track(const Track& track) override { tracks_.push_back({processes_ - 1, track}); }

  void slice(const Slice& slice) override {
    const bool critical =
        processes_ - 1 == path_process_ && critical_.contains({slice.category == "api" ? "" : slice.name, slice.begin});
    const std::string arguments = array(slice.arguments, [&](const auto& argument) {
      const std::size_t key = intern(argument.first);
      const auto* text = std::get_if<std::string>(&argument.second);
      return text != nullptr ? fmt::format("[{},null,{}]", key, intern(*text))
                             : fmt::format("[{},{}]", key, std::get<std::int64_t>(argument.second));
    });
    tracks_.back().slices.push_back(fmt::format("[{},{},{},{},{:d},{},[{}],[{}]]", slice.begin,
                                                slice.instant ? "null" : std::to_string(slice.end - slice.begin),
                                                intern(slice.name), intern(slice.category), critical, arguments,
                                                fmt::join(slice.arrows_out, ","), fmt::join(slice.arrows_in, ",")));
  }

  std::size_t intern(std::string_view text) {
    const auto [entry, is_new] = positions_.try_emplace(std::string(text), strings_.size());
    if (is_new) strings_.push_back(entry->first);
    return entry->second;
  }

  std::string strings_json() const { return array(strings_, string); }

  std::string tracks_json() const {
    return array(tracks_, [](const Filled& filled) {
      return object({{"process", std::to_string(filled.process)},
                     {"name", string(filled.track.name)},
                     {"tid", filled.track.is_thread ? std::to_string(filled.track.tid) : "null"},
                     {"slices", fmt::format("[{}]", fmt::join(filled.slices, ","))}});
    });
  }

 private:
  struct Filled {
    std::size_t process = 0;
    Track track;
    std::vector<std::string> slices;
  };

  std::size_t path_process_;
  std::set<SliceKey> critical_;
  std::size_t processes_ = 0;
  std::vector<Filled> tracks_;
  std::map<std::string, std::size_t> positions_;
  std::vector<std::string_view> strings_;
};

/// [[begin, duration, number]]
std::string iterations_within(SteadyIterations steady, const Window& window) {
  std::vector<std::string> shown;
  for (std::size_t i = 0; i < steady.size() && shown.size() < kMostSlices; ++i) {
    if (steady[i].end > window.from && steady[i].begin < window.to)
      shown.push_back(fmt::format("[{},{},{}]", steady[i].begin, steady[i].end - steady[i].begin, i + 1));
  }
  return fmt::format("[{}]", fmt::join(shown, ","));
}

/// [[name, [[begin, duration, value]]]], for the machine of one process.
std::string sensors_within(const analysis::Run& run, std::size_t process, const Window& window) {
  if (process >= run.processes.size()) return "[]";
  const analysis::Interval whole = run.processes[process].window();
  const analysis::Interval shown{std::max(whole.begin, window.from), std::min(whole.end, window.to)};
  return array(sensor_counters(run.timeline.processes[process], shown), [&](Counter counter) {
    auto& values = counter.values;
    values.erase(std::ranges::unique(values, {}, [](const auto& reading) { return reading.second; }).begin(),
                 values.end());
    std::vector<std::string> steps;
    for (std::size_t i = 0; i < values.size(); ++i) {
      const auto [begin, value] = values[i];
      steps.push_back(
          fmt::format("[{},{},{}]", begin, (i + 1 < values.size() ? values[i + 1].first : shown.end) - begin, value));
    }
    return fmt::format("[{},[{}]]", string(counter.name), fmt::join(steps, ","));
  });
}

}  // namespace

std::string tracks(const analysis::Run& run, const analysis::Explanation& explanation, const Window& asked,
                   bool is_excerpt) {
  const timeline::Timeline& timeline = run.timeline;
  const std::size_t last = explanation.path_process;
  SteadyIterations steady;
  if (last < run.processes.size()) steady = run.processes[last].iterations();
  const bool is_cut = end_that_fits(timeline, asked).has_value();
  const Window window = is_cut ? window_that_fits(timeline, asked, steady) : asked;

  std::vector<analysis::PathStep> steps;
  std::set<SliceKey> critical;
  for (const analysis::PathStep& step : explanation.critical_path) {
    if (!overlaps(window, step.start, step.end)) continue;
    steps.push_back(step);
    if (const auto key = slice_of(timeline.processes[last], step)) critical.insert(*key);
  }
  PageTracks sink(last, std::move(critical));
  lay_out_tracks(run, window, sink);
  const std::string path = array(steps, [&](const analysis::PathStep& step) {
    return fmt::format("[{},{},{},{}]", step.start, step.end - step.start,
                       sink.intern(analysis::name_of(timeline.processes[last], step)),
                       sink.intern(analysis::name_of(step.kind)));
  });
  return object(
      {{"from", cell(window.from)},
       {"to", cell(window.to)},
       {"isCut", cell(is_cut || is_excerpt)},
       {"processes", array(timeline.processes, [](const timeline::Process& one) { return string(one.label()); })},
       {"tracks", sink.tracks_json()},
       {"path", path},
       {"iterations", iterations_within(steady, window)},
       {"sensors", sensors_within(run, last, window)},
       {"strings", sink.strings_json()}});
}

}  // namespace kernlap::exporter::page
