#include "analyse/timeline/timeline.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace kernlap::timeline {

std::string Frame::name() const {
  if (!function.empty()) return function;
  return module.empty() ? "(unknown)" : fmt::format("{}+{:#x}", base_name(module), address);
}

std::string Frame::text(bool whole_path) const {
  if (file.empty())
    return function.empty() || module.empty() ? name() : fmt::format("{} ({})", function, base_name(module));
  return fmt::format("{} ({}{})", name(), whole_path ? file : base_name(file),
                     line != 0 ? fmt::format(":{}", line) : "");
}

const Frame* Process::site_of(Index stack) const {
  static const Frame kUnknown;
  if (!has_stacks()) return nullptr;
  if (stack == kNone || stacks[stack].site == kNone) return &kUnknown;
  return &(lasting_frames ? *lasting_frames : frames)[stacks[stack].site];
}

const FoldedCalls* Process::folded(Index call) const {
  const auto found = std::ranges::lower_bound(folded_calls, call, {}, &FoldedCalls::call);
  return found != folded_calls.end() && found->call == call ? &*found : nullptr;
}

std::string_view Process::name_of(const Command& command) const {
  const Index kernel = command.launch != kNone ? launches[command.launch].kernel : kNone;
  if (kernel != kNone) return kernels[kernel].name;
  constexpr std::string_view kPrefix = "clEnqueue";
  const std::string_view function = functions[calls[command.call].function];
  return function.starts_with(kPrefix) ? function.substr(kPrefix.size()) : function;
}

Command Process::command_of(const Member& member) const {
  const Command& buffer = commands[member.command];
  return {.call = buffer.call,
          .queue = buffer.queue,
          .launch = member.launch,
          .scope = member.scope,
          .work = Work::kernel,
          .timing = Timing::no_event};
}

const KernelNeeds* Process::needs_of(const Command& command) const {
  if (command.launch == kNone || launches[command.launch].kernel == kNone) return nullptr;
  const std::map<Index, KernelNeeds>& needs = kernels[launches[command.launch].kernel].needs;
  const auto found = needs.find(queues[command.queue].device);
  return found != needs.end() ? &found->second : nullptr;
}

std::string Process::path_of(Index label, std::string_view leaf) const {
  std::vector<std::string_view> parts;
  if (!leaf.empty()) parts.push_back(leaf);
  for (; label != kNone; label = labels[label].parent) {
    const std::string_view part = labels[label].name;
    parts.push_back(part.empty() ? "(unnamed)" : part);
  }
  return fmt::format("{}", fmt::join(parts.rbegin(), parts.rend(), "/"));
}

std::string Process::label() const {
  return fmt::format("{} {}{}", name, pid, rank ? fmt::format(" (rank {} on {})", *rank, host) : "");
}

Nanoseconds Timeline::end() const {
  Nanoseconds end = outline ? outline->end : 0;
  for (const Process& process : processes) end = std::max(end, process.end);
  return end;
}

bool Timeline::is_sampled() const {
  return outline ? outline->is_sampled : std::ranges::any_of(processes, &Process::is_sampled);
}

bool Timeline::has_stacks() const {
  return (is_streamed() && outline->has_stacks) || std::ranges::any_of(processes, &Process::has_stacks);
}

bool is_transfer(Work work) { return work >= Work::read && work <= Work::migrate; }

std::string_view name_of(Work work) {
  switch (work) {
    case Work::kernel: return "kernel";
    case Work::read: return "read";
    case Work::write: return "write";
    case Work::copy: return "copy";
    case Work::fill: return "fill";
    case Work::map: return "map";
    case Work::unmap: return "unmap";
    case Work::migrate: return "migrate";
    case Work::marker: return "marker";
    case Work::barrier: return "barrier";
    case Work::command_buffer: return "command buffer";
    default: return "other";
  }
}

std::string_view reason_for(Timing timing) {
  switch (timing) {
    case Timing::timed: break;
    case Timing::unfinished: return "it was unfinished when last seen";
    case Timing::failed: return "it failed";
    case Timing::no_event: return "the driver made no event for it";
    case Timing::unsampled: return "--sample passed it over";
    case Timing::missing: return "the driver gave no timestamps";
    case Timing::zero: return "the driver's timestamps are zero";
    case Timing::constant: return "the driver's timestamps are constant";
    case Timing::misordered: return "the driver's timestamps are out of order";
    case Timing::impossible: return "the driver's timestamps span more time than passed on the host";
    case Timing::no_start: return "a command buffer starts after what it waits for, and some of that has no time";
  }
  return {};
}

std::string format_sizes(std::span<const std::uint64_t> sizes) { return fmt::format("{}", fmt::join(sizes, "x")); }

}  // namespace kernlap::timeline
