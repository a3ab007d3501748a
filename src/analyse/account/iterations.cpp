#include "analyse/account/iterations.hpp"

#include <algorithm>
#include <map>

#include "analyse/account/dependencies.hpp"
#include "analyse/account/repeats.hpp"
#include "base/ranks.hpp"

namespace kernlap::analysis {
namespace {

using timeline::Command;
using timeline::Index;
using timeline::kNone;
using timeline::Process;

constexpr std::size_t kFewestIterations = 3;

Nanoseconds enqueued_at(const Process& process, Index command) {
  return process.calls[process.commands[command].call].begin;
}

/// The scope that is entered least often, of those that are entered again and again and hold most of the commands.
Index repeating_scope(const Process& process, std::size_t commands) {
  std::vector<std::size_t> stays(process.labels.size());
  std::vector<std::size_t> own(process.labels.size());
  for (const timeline::Span& span : process.spans) ++stays[span.label];
  for (const Command& command : process.commands) {
    if (command.scope != kNone && is_work(command)) ++own[command.scope];
  }
  std::vector<std::size_t> held(own.size());
  for (Index inner = 0; inner < own.size(); ++inner) {
    for (Index label = inner; label != kNone && own[inner] > 0; label = process.labels[label].parent)
      held[label] += own[inner];
  }
  Index best = kNone;
  for (Index label = 0; label < held.size(); ++label) {
    if (stays[label] < kFewestIterations || 2 * held[label] <= commands) continue;
    if (best == kNone || std::pair(stays[label], held[best]) < std::pair(stays[best], held[label])) best = label;
  }
  return best;
}

/// Leading stays with more commands than most are warm-up, and are left out.
Iterations from_scope(const Process& process, std::span<const Index> order, Index label) {
  std::vector<std::pair<Interval, Nanoseconds>> stays;  // With how many commands each enqueued.
  for (const timeline::Span& span : process.spans) {
    if (span.label != label) continue;
    auto& [unit, count] = stays.emplace_back(Interval{span.begin, span.end}, 0);
    auto index =
        std::ranges::lower_bound(order, span.begin, {}, [&](Index command) { return enqueued_at(process, command); });
    for (; index != order.end() && enqueued_at(process, *index) < span.end; ++index) {
      if (process.calls[process.commands[*index].call].thread != span.thread) continue;
      unit.end = std::max(unit.end, end_of(process, process.commands[*index]));
      ++count;
    }
  }
  std::ranges::sort(stays, {}, [](const auto& stay) { return stay.first.begin; });
  std::vector<Nanoseconds> counts(stays.size());
  std::ranges::transform(stays, counts.begin(), [](const auto& stay) { return stay.second; });
  const Nanoseconds typical = median(counts);
  Iterations result{process.path_of(label), static_cast<std::size_t>(typical)};
  for (const auto& [unit, count] : stays) {
    if (!result.steady.empty() || count <= typical) result.steady.push_back(unit);
  }
  return result;
}

/// The commands and the host's waits, in order.
struct Sequence {
  std::vector<Token> tokens;
  std::vector<Index> commands;  ///< None for a wait.
};

/// What tells one kind of command from another, beside its name.
enum class Detail : std::uint8_t { none, size, size_and_scope };

/// A kernel that is made anew for each iteration is still the same kind of command.
Sequence sequence_of(const Process& process, std::span<const Index> order, Detail detail) {
  std::map<std::tuple<std::string_view, std::vector<std::uint64_t>>, Token> kinds;
  const auto kind_of = [&](std::string_view name, std::vector<std::uint64_t> size) {
    if (detail == Detail::none) size.clear();
    return kinds.try_emplace({name, std::move(size)}, kinds.size() + 1).first->second;
  };
  std::map<std::pair<Token, Index>, Token> kinds_in_scopes;
  std::vector<Token> kind_of_launch;
  kind_of_launch.reserve(process.launches.size());
  for (const timeline::Launch& launch : process.launches)
    kind_of_launch.push_back(kind_of(
        launch.kernel != kNone ? std::string_view(process.kernels[launch.kernel].name) : "", launch.global_size));

  const std::vector<HostWait> waits = waiting_calls(process);
  auto wait = waits.begin();
  Sequence sequence;
  const auto add_wait = [&] {
    if (sequence.tokens.empty() || sequence.tokens.back() == kWaitToken) return;
    sequence.tokens.push_back(kWaitToken);
    sequence.commands.push_back(kNone);
  };
  for (const Index index : order) {
    const Command& command = process.commands[index];
    for (; wait != waits.end() && process.calls[wait->call].begin < enqueued_at(process, index); ++wait) add_wait();
    Token kind =
        command.launch != kNone ? kind_of_launch[command.launch] : kind_of(process.name_of(command), {command.bytes});
    if (detail == Detail::size_and_scope)
      kind = kinds_in_scopes.try_emplace({kind, command.scope}, kinds_in_scopes.size() + 1).first->second;
    sequence.tokens.push_back(kind);
    sequence.commands.push_back(index);
    if (command.blocking) add_wait();
  }
  if (wait != waits.end()) add_wait();
  return sequence;
}

/// The steady state begins with the first few regular passes in a row, and ends with the last regular one.
std::span<const Pass> regular_part(std::span<const Pass> passes) {
  const auto in_a_row = std::clamp<std::ptrdiff_t>(std::ssize(passes) / 3, 1, 3);
  passes = {std::ranges::search_n(passes, in_a_row, true, {}, &Pass::is_regular).begin(), passes.end()};
  while (!passes.empty() && !passes.back().is_regular) passes = passes.first(passes.size() - 1);
  return passes;
}

Iterations from_commands(const Process& process, std::span<const Index> order, Detail detail) {
  const auto [tokens, commands] = sequence_of(process, order, detail);
  const std::vector<Pass> passes = find_passes(tokens);
  Iterations result;
  std::vector<std::size_t> counts;
  for (const Pass& pass : regular_part(passes)) {
    Interval iteration{Blocker::kNever, 0};
    std::size_t count = 0;
    for (const Index index : std::span(commands).subspan(pass.begin, pass.end - pass.begin)) {
      if (index == kNone) continue;
      iteration = {std::min(iteration.begin, enqueued_at(process, index)),
                   std::max(iteration.end, end_of(process, process.commands[index]))};
      ++count;
    }
    if (count == 0) continue;
    result.steady.push_back(iteration);
    counts.push_back(count);
  }
  if (counts.size() < kFewestIterations - 1) return {};
  result.commands = at_rank(counts, counts.size() / 2);
  return result;
}

/// Leading ones that are much slower than most, up to a third of all. Each counts from the end of the work before it,
/// if it was queued behind that.
void drop_slow_start(const Process& process, std::span<const Index> order, Iterations& iterations) {
  std::vector<Interval>& units = iterations.steady;
  Nanoseconds free_from = units.front().begin;
  for (auto index = order.begin(); index != order.end() && enqueued_at(process, *index) < units.front().begin; ++index)
    free_from = std::max(free_from, end_of(process, process.commands[*index]));
  std::vector<Nanoseconds> times(units.size());
  for (std::size_t i = 0; i < units.size(); ++i)
    times[i] = units[i].end - std::max(units[i].begin, i > 0 ? units[i - 1].end : free_from);
  const std::vector<Nanoseconds> leading(times.begin(), times.begin() + std::ssize(times) / 3);
  const Nanoseconds usual = median(times);
  const auto slow =
      std::ranges::find_if(leading, [&](Nanoseconds time) { return time - usual <= usual / 2; }) - leading.begin();
  units.erase(units.begin(), units.begin() + slow);
  iterations.slow_starts = slow;
}

}  // namespace

Nanoseconds end_of(const Process& process, const Command& command) {
  return command.timed() ? command.end : std::max(command.over_by, process.calls[command.call].end);
}

Iterations find_iterations(const Process& process, std::span<const Index> order) {
  if (order.empty()) return {};
  // Layers tell a network's like blocks apart. But a scope may have a counter in its name, and sizes may follow the
  // data.
  Iterations result;
  if (!process.labels.empty()) result = from_commands(process, order, Detail::size_and_scope);
  for (const Detail detail : {Detail::size, Detail::none}) {
    if (result.steady.empty()) result = from_commands(process, order, detail);
  }
  // A layer that is entered several times in each inference is not the unit.
  if (const Index scope = repeating_scope(process, order.size()); scope != kNone) {
    Iterations scoped = from_scope(process, order, scope);
    if (result.steady.empty() || scoped.steady.size() < 2 * result.steady.size()) result = std::move(scoped);
  }
  if (result.steady.empty()) return {};
  drop_slow_start(process, order, result);
  return result;
}

std::vector<Nanoseconds> periods_of(const Process& process, std::span<const Interval> iterations) {
  const Cover pauses = cover_of(process.pauses);
  std::vector<Nanoseconds> periods;
  Nanoseconds last_end = iterations.empty() ? 0 : iterations.front().end;
  for (const Interval& iteration : iterations.subspan(iterations.empty() ? 0 : 1)) {
    const Interval period{last_end, iteration.end};
    if (pauses.overlap(period) == 0) periods.push_back(period.length());
    last_end = std::max(last_end, iteration.end);
  }
  return periods;
}

std::optional<Nanoseconds> pause_between(std::span<const Interval> iterations) {
  std::vector<Nanoseconds> pauses;
  for (std::size_t index = 1; index < iterations.size(); ++index)
    pauses.push_back(Interval{iterations[index - 1].end, iterations[index].begin}.length());
  return pauses.empty() ? std::nullopt : std::optional(median(pauses));
}

}  // namespace kernlap::analysis
