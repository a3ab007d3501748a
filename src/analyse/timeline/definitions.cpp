// ProcessBuilder's reading of the records that hold for a process's whole life.
#include <algorithm>
#include <utility>

#include "analyse/timeline/process_builder.hpp"
#include "base/text.hpp"

namespace kernlap::timeline {
namespace {

constexpr std::uint64_t kOutOfOrderProperty = 1;
constexpr std::uint64_t kCpuType = 2;
constexpr std::uint64_t kGpuType = 4;
constexpr std::uint64_t kLongestTick = 1'000'000'000;

std::string shell_command(std::string_view arguments) {
  std::string line;
  while (!arguments.empty()) {
    const std::string_view argument = arguments.substr(0, arguments.find('\0'));
    line += (line.empty() ? "" : " ") + shell_word(argument);
    arguments.remove_prefix(std::min(argument.size() + 1, arguments.size()));
  }
  return line;
}

std::string title_of(std::string_view name, std::string_view arguments) {
  const std::string_view stem = name.substr(0, name.find_first_of("0123456789"));
  constexpr std::array<std::string_view, 8> kInterpreters{"python", "pypy", "julia", "node",
                                                          "ruby",   "perl", "java",  "lua"};
  if (std::ranges::count(kInterpreters, stem) == 0) return std::string(name);
  std::string_view previous;
  for (std::size_t end = arguments.find('\0'); end != std::string_view::npos; end = arguments.find('\0')) {
    arguments.remove_prefix(end + 1);
    const std::string_view word = arguments.substr(0, arguments.find('\0'));
    if (word == "-c" || word == "-e" || word.empty()) break;
    const bool is_value = previous == "-X" || previous == "-W" || previous == "-cp" || previous == "-classpath";
    if (!word.starts_with('-') && !is_value) return std::string(word.substr(word.rfind('/') + 1));
    previous = word;
  }
  return std::string(name);
}

/// Every analysis walks from a scope to its root, so those that are too deep become siblings.
void limit_nesting(Process& process) {
  constexpr std::size_t kDeepest = 300;
  std::vector<Label>& labels = process.labels;
  std::vector<std::size_t> depths(labels.size());
  std::vector<Index> unknown;
  bool any_moved = false;
  for (Index first = 0; first < labels.size(); ++first) {
    for (Index at = first; at != kNone && depths[at] == 0; at = labels[at].parent) unknown.push_back(at);
    for (; !unknown.empty(); unknown.pop_back()) {
      Index& parent = labels[unknown.back()].parent;
      if (parent != kNone && depths[parent] == kDeepest) {
        parent = labels[parent].parent;
        any_moved = true;
      }
      depths[unknown.back()] = parent != kNone ? depths[parent] + 1 : 1;
    }
  }
  if (any_moved)
    process.warnings.push_back("Scopes nest over " + std::to_string(kDeepest) +
                               " deep. The deeper ones are shown at that depth.");
}

}  // namespace

using trace::Kind;

void ProcessBuilder::add_definitions(trace::Decoder& chunk) {
  last_stack_ = kNone;
  while (chunk.next()) {
    if (chunk.kind() == Kind::call) last_stack_ = stacks_.stack(chunk.read<trace::Call>().stack);
    if (trace::is_definition(chunk.kind())) add_definition(chunk);
  }
}

void ProcessBuilder::add_definition(trace::Decoder& record) {
  switch (record.kind()) {
    case Kind::process: {
      const auto process = record.read<trace::Process>();
      if (process.unix_time < 0 || process.unix_time >= 2 * trace::kMaxTime) throw trace::Malformed();
      process_.pid = process.pid;
      if (process.rank_plus_1 != 0) process_.rank = process.rank_plus_1 - 1;
      process_.name = process.name;
      process_.host = process.host;
      process_.command_line = shell_command(process.command_line);
      process_.title = title_of(process.name, process.command_line);
      boot_ = std::string(process.host) + '/' + std::string(process.boot);
      unix_offset_ = process.unix_time - record.time();
      break;
    }
    case Kind::function: {
      const auto definition = record.read<trace::Function>();
      process_.functions[function(definition.id)] = definition.name;
      break;
    }
    case Kind::loader: {
      const auto loader = record.read<trace::Loader>();
      process_.loaders.push_back({std::string(loader.path), loader.way});
      break;
    }
    case Kind::device: {
      const auto device = record.read<trace::Device>();
      process_.devices[devices_.place(device.id, process_.devices)] = {
          std::string(device.name),
          std::string(device.platform),
          std::string(device.driver_version),
          device.compute_units,
          (device.type & (kCpuType | kGpuType)) == kGpuType,
          static_cast<Nanoseconds>(std::clamp<std::uint64_t>(device.timer_resolution, 1, kLongestTick)),
          {},
          device.local_bytes,
          device.compute_capability};
      break;
    }
    case Kind::queue: {
      const auto definition = record.read<trace::Queue>();
      process_.queues[queue(definition.id)] = {definition.id, devices_.place(definition.device, process_.devices),
                                               (definition.properties & kOutOfOrderProperty) != 0};
      break;
    }
    case Kind::kernel: {
      const auto definition = record.read<trace::Kernel>();
      Kernel& entry = process_.kernels[kernels_.place(definition.id, process_.kernels)];
      entry.name = definition.name;
      entry.build = definition.build != 0 ? builds_.place(definition.build, process_.builds) : kNone;
      break;
    }
    case Kind::kernel_needs: {
      const auto needs = record.read<trace::KernelNeeds>();
      const Index device = devices_.place(needs.device, process_.devices);
      process_.kernels[kernels_.place(needs.kernel, process_.kernels)].needs[device] = {
          needs.local_bytes,    needs.private_bytes, needs.largest_group,
          needs.group_multiple, needs.spill_bytes,   needs.registers};
      break;
    }
    case Kind::build: {
      const auto build = record.read<trace::Build>();
      process_.builds[builds_.place(build.id, process_.builds)] = {
          .function = function(build.function),
          .begin = record.time(),
          .duration = static_cast<Nanoseconds>(build.duration),
          .status = static_cast<std::int32_t>(build.status),
          .with_callback = (build.flags & trace::Build::kWithCallback) != 0,
          .source_hash = build.source_hash,
          .options = std::string(build.options),
          .log = std::string(build.log),
          .stack = last_stack_};
      break;
    }
    case Kind::unseen: process_.unseen.emplace_back(record.read<trace::Unseen>().name); break;
    case Kind::label: {
      const auto definition = record.read<trace::Label>();
      // A parent is older than its children, which rules out cycles.
      const Index parent = definition.parent < definition.id ? scope(definition.parent) : kNone;
      Label& entry = process_.labels[label(definition.id)];
      entry.name = definition.name;
      entry.parent = parent;
      break;
    }
    case Kind::label_fact: {
      const auto fact = record.read<trace::LabelFact>();
      process_.labels[label(fact.label)].facts[std::string(fact.key)] = fact.value;
      break;
    }
    case Kind::warning: process_.warnings.emplace_back(record.read<trace::Warning>().text); break;
    case Kind::sampling:
      process_.sample_one_in = std::max<std::uint64_t>(record.read<trace::Sampling>().one_in, 1);
      break;
    case Kind::window: windows_.emplace_back(record.time(), record.read<trace::Window>()); break;
    default: stacks_.add(record);
  }
}

StackRecords ProcessBuilder::close_definitions() {
  limit_nesting(process_);
  find_pauses();
  stack_ids_ = stacks_.stack_ids();
  return std::exchange(stacks_, {});
}

void ProcessBuilder::find_pauses() {
  std::ranges::stable_sort(windows_, {}, [](const auto& entry) { return entry.first; });
  std::vector<Pause>& pauses = process_.pauses;
  const auto add_pause = [&](Nanoseconds begin, Nanoseconds end) {
    begin = std::max(begin, process_.begin);
    end = std::min(end, process_.end);
    if (begin > end) return;
    if (pauses.empty() || pauses.back().end < begin) pauses.push_back({begin, end});
    pauses.back().end = std::max(pauses.back().end, end);
  };
  for (std::size_t i = 0; i < windows_.size(); ++i) {
    const Nanoseconds begin = i > 0 ? windows_[i].first : process_.begin;
    const Nanoseconds end = i + 1 < windows_.size() ? windows_[i + 1].first : process_.end;
    const trace::Window& window = windows_[i].second;
    if (window.since > begin) add_pause(begin, std::min(window.since, end));
    add_pause(std::max(window.until, begin), end);
  }
}

}  // namespace kernlap::timeline
