#include "analyse/export/metrics.hpp"

#include <fmt/format.h>

#include "analyse/report/names.hpp"
#include "base/text.hpp"

namespace kernlap::exporter {
namespace {

using timeline::Index;
using timeline::kNone;

constexpr double kSecond = 1e9;
/// Of commands, and of layers. Those that come later share the name kOthers.
constexpr std::size_t kMostNames = 100;
constexpr const char* kOthers = "(others)";

/// 1 us, 3 us, 10 us, and so on to 10 s.
constexpr Nanoseconds bound_of(std::size_t bucket) {
  return bucket < 2 ? (bucket == 0 ? 1000 : 3000) : 10 * bound_of(bucket - 2);
}

std::string label(std::string_view key, std::string_view value) {
  constexpr std::size_t kLongestValue = 512;
  std::string text = fmt::format(",{}=\"", key);
  for (const char letter : printable(value.substr(0, kLongestValue))) {
    if (letter == '\\' || letter == '"') text += '\\';
    text += letter;
  }
  return text + '"';
}

template <class Value>
Value& series_of(std::map<std::string, Value>& all, const std::string& labels, const std::string& of_others) {
  return all[all.size() < kMostNames || all.contains(labels) ? labels : of_others];
}

void write_heading(std::ostream& out, std::string_view name, std::string_view type, std::string_view help) {
  out << fmt::format("# HELP kernlap_{0} {1}\n# TYPE kernlap_{0} {2}\n", name, help, type);
}

}  // namespace

Metrics::Metrics(std::string_view trace_name, std::optional<std::uint64_t> rank)
    : common_labels_(label("trace", trace_name).substr(1) + (rank ? label("rank", std::to_string(*rank)) : "")) {}

void Metrics::Histogram::add(Nanoseconds duration) {
  static constexpr auto kBounds = [] {
    std::array<Nanoseconds, kBuckets> bounds{};
    for (std::size_t bucket = 0; bucket < kBuckets; ++bucket) bounds.at(bucket) = bound_of(bucket);
    return bounds;
  }();
  ++counts.at(std::ranges::lower_bound(kBounds, duration) - kBounds.begin());
  total += static_cast<double>(duration);
}

std::function<void()> Metrics::prepare(const analysis::Run& run) {
  std::array<double, analysis::kCauseCount> causes{};
  for (const analysis::ProcessRun& part : run.processes) {
    if (run.timeline.is_sampled()) break;
    const analysis::Account account(part);
    for (const analysis::CauseTimes& phase : account.times())
      std::ranges::transform(causes, phase, causes.begin(),
                             [](double sum, Nanoseconds time) { return sum + static_cast<double>(time); });
  }
  return [this, &run, causes] {
    if (!run.timeline.is_sampled()) {
      auto& sums = causes_ ? *causes_ : causes_.emplace();
      std::ranges::transform(sums, causes, sums.begin(), std::plus());
    }
    for (const analysis::ProcessRun& part : run.processes) {
      add_commands(part);
      for (const analysis::Interval& iteration : part.iterations()) iterations_.add(iteration.length());
    }
  };
}

void Metrics::add_commands(const analysis::ProcessRun& part) {
  const timeline::Process& process = part.process;
  std::map<std::array<Index, 3>, Commands*> known;
  std::vector<Layer*> layers(process.labels.size());
  for (const timeline::Command& command : process.commands) {
    if (!analysis::is_work(command) || !part.holds(command)) continue;
    const Index device = process.queues[command.queue].device;
    Commands*& own = known[{command.launch, process.calls[command.call].function, device}];
    if (own == nullptr) {
      const std::string place =
          label("device", analysis::device_name(process, device)) + label("kind", timeline::name_of(command.work));
      own = &series_of(commands_, place + label("name", process.name_of(command)), place + label("name", kOthers));
    }
    ++own->count;
    own->failed += command.timing == timeline::Timing::failed ? 1 : 0;
    own->bytes = analysis::add_saturating(own->bytes, command.bytes);
    if (command.timed()) own->times.add(command.duration);
    if (command.scope == kNone) continue;
    Layer*& layer = layers[command.scope];
    if (layer == nullptr)
      layer = &series_of(layers_, label("layer", process.path_of(command.scope)), label("layer", kOthers));
    layer->commands += command.timed() ? 1 : 0;
    layer->time += command.timed() ? static_cast<double>(command.duration) : 0;
  }
}

void Metrics::write_sample(std::ostream& out, std::string_view name, const std::string& labels, double value) const {
  out << fmt::format("kernlap_{}{{{}{}}} {}\n", name, common_labels_, labels, value);
}

void Metrics::write_histogram(std::ostream& out, std::string_view name, const std::string& labels,
                              const Histogram& histogram) const {
  double count = 0;
  for (std::size_t bucket = 0; bucket <= Histogram::kBuckets; ++bucket) {
    const std::string bound =
        bucket < Histogram::kBuckets ? fmt::format("{}", static_cast<double>(bound_of(bucket)) / kSecond) : "+Inf";
    count += static_cast<double>(histogram.counts.at(bucket));
    write_sample(out, fmt::format("{}_bucket", name), labels + label("le", bound), count);
  }
  write_sample(out, fmt::format("{}_sum", name), labels, histogram.total / kSecond);
  write_sample(out, fmt::format("{}_count", name), labels, count);
}

void Metrics::write(std::ostream& out, const State& state) const {
  const auto each = [&](const auto& all, std::string_view name, std::string_view help, auto value_of) {
    write_heading(out, name, "counter", help);
    for (const auto& [labels, own] : all) write_sample(out, name, labels, static_cast<double>(value_of(own)));
  };
  const auto one = [&](std::string_view name, std::string_view type, std::string_view help, auto value) {
    write_heading(out, name, type, help);
    write_sample(out, name, "", static_cast<double>(value));
  };
  each(commands_, "commands_total", "Kernels and transfers, timed or not.", std::mem_fn(&Commands::count));
  each(commands_, "failed_commands_total", "Those that failed.", std::mem_fn(&Commands::failed));
  write_heading(out, "transferred_bytes_total", "counter", "The sizes of the transfers.");
  for (const auto& [labels, own] : commands_) {
    if (own.bytes > 0) write_sample(out, "transferred_bytes_total", labels, static_cast<double>(own.bytes));
  }
  write_heading(out, "command_seconds", "histogram", "Device time of the commands that were timed.");
  for (const auto& [labels, own] : commands_) write_histogram(out, "command_seconds", labels, own.times);
  each(layers_, "layer_commands_total", "Timed commands, by their innermost scope.", std::mem_fn(&Layer::commands));
  each(layers_, "layer_seconds_total", "Their device time.", [](const Layer& layer) { return layer.time / kSecond; });
  write_heading(out, "iteration_seconds", "histogram", "Latency of the iterations of the program's loop.");
  write_histogram(out, "iteration_seconds", "", iterations_);
  if (causes_) {
    write_heading(out, "wall_seconds_total", "counter", "Wall time, summed over processes: on a device, or why not.");
    for (std::size_t cause = 0; cause < analysis::kCauseCount; ++cause)
      write_sample(out, "wall_seconds_total", label("cause", name_of(static_cast<analysis::Cause>(cause))),
                   causes_->at(cause) / kSecond);
  }
  one("processes", "gauge", "Processes that are being traced.", state.outline.running);
  one("memory_bytes", "gauge", "Device memory that they hold.", state.outline.held_bytes);
  one("lost_records", "gauge", "Records that the trace had no room for.", state.outline.lost_records);
  one("paused", "gauge", "1 after `kernlap pause`, until `kernlap resume`.", state.is_paused);
  if (state.snapshots) one("snapshots_total", "counter", "Those that --snapshot-above has taken.", *state.snapshots);
}

}  // namespace kernlap::exporter
