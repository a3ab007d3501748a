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
  if (process.spans.empty()) return kNone;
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
  sequence.tokens.reserve(order.size() + waits.size() + 1);
  sequence.commands.reserve(sequence.tokens.capacity());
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

/// How far into these passes of one length the host pauses longest. If it waits, that is after a wait. Pauses that are
/// alike are told apart by the commands after them, so that every slice chooses the same.
std::size_t place_of_longest_pause(const Process& process, const Sequence& sequence, std::span<const Pass> alike) {
  constexpr std::size_t kMostSamples = 15;
  constexpr Nanoseconds kJitter = 50'000;
  const std::size_t length = alike.back().end - alike.back().begin;
  const std::span<const Index> usual = std::span(sequence.commands).subspan(alike.back().begin, length);
  const bool has_waits = std::ranges::count(usual, kNone) > 0;
  std::vector<std::pair<Nanoseconds, std::size_t>> pauses;
  for (std::size_t place = 0; place < length; ++place) {
    if (usual[place] == kNone || (has_waits && usual[(place + length - 1) % length] != kNone)) continue;
    std::vector<Nanoseconds> times;
    for (const Pass& pass : alike.last(std::min(alike.size(), kMostSamples))) {
      const std::size_t at = pass.begin + place;
      const Index before = at > 1 ? sequence.commands[at - (has_waits ? 2 : 1)] : kNone;
      if (before == kNone || sequence.commands[at] == kNone) continue;
      const Command& last = process.commands[before];
      times.push_back(enqueued_at(process, sequence.commands[at]) -
                      (has_waits ? end_of(process, last) : process.calls[last.call].end));
    }
    if (!times.empty()) pauses.emplace_back(std::max<Nanoseconds>(median(times), 0), place);
  }
  if (pauses.empty()) return 0;
  const Nanoseconds longest = std::ranges::max(pauses).first;
  std::erase_if(pauses, [&](const auto& pause) { return 2 * pause.first + kJitter < longest; });
  const auto names_after = [&](const auto& pause) {
    std::array<std::string_view, 4> names;
    for (std::size_t step = 0; step < names.size(); ++step) {
      if (const Index index = usual[(pause.second + step) % length]; index != kNone)
        names.at(step) = process.name_of(process.commands[index]);
    }
    return names;
  };
  return std::ranges::min(pauses, {}, names_after).second;
}

/// find_passes ends a pass where the sequence ends. That says nothing about a slice, or a process that is still
/// running.
std::vector<Pass> begun_after_pauses(const Process& process, const Sequence& sequence, std::span<const Pass> passes) {
  if (passes.empty()) return {};
  const auto length_of = [](const Pass& pass) { return pass.end - pass.begin; };
  std::vector<std::size_t> lengths(passes.size());
  std::ranges::transform(passes, lengths.begin(), length_of);
  const std::size_t length = at_rank(lengths, lengths.size() / 2);
  std::vector<Pass> alike;
  std::ranges::copy_if(passes, std::back_inserter(alike), [&](const Pass& pass) { return length_of(pass) == length; });
  const std::size_t step = 2 * alike.size() > passes.size() ? place_of_longest_pause(process, sequence, alike) : 0;
  if (step == 0) return {passes.begin(), passes.end()};

  const std::span<const Token> tokens = sequence.tokens;
  const std::span<const Token> usual = tokens.subspan(alike.back().begin, length);
  std::vector<Pass> turned;
  const std::size_t first = passes.front().begin;
  if (first >= length - step &&
      std::ranges::equal(tokens.subspan(first + step - length, length - step), usual.subspan(step)))
    turned.push_back({first + step - length, first + step});
  for (const Pass& pass : passes) turned.push_back({pass.begin + step, pass.end + step});
  if (!std::ranges::equal(tokens.subspan(passes.back().end).first(std::min(step, tokens.size() - passes.back().end)),
                          usual.first(step)))
    turned.pop_back();
  std::erase_if(turned, [&](const Pass& pass) { return pass.end > tokens.size(); });
  return turned;
}

Iterations from_commands(const Process& process, std::span<const Index> order, Detail detail) {
  const Sequence sequence = sequence_of(process, order, detail);
  const std::vector<Index>& commands = sequence.commands;
  std::vector<Pass> passes = find_passes(sequence.tokens);
  std::span<const Pass> regular = regular_part(passes);
  if (!process.slice.is_whole() || process.is_running || process.is_snapshot)
    regular = passes = begun_after_pauses(process, sequence, regular);
  Iterations result;
  std::vector<std::size_t> counts;
  for (const Pass& pass : regular) {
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

/// What has a pause of the recording in it may be the beginning of one iteration and the end of another. But if most
/// have one, the program pauses as a part of its loop.
void drop_interrupted(const Process& process, std::vector<Interval>& iterations) {
  const Cover pauses = cover_of(process.pauses);
  const auto is_interrupted = [&](const Interval& iteration) {
    bool found = false;
    pauses.split(iteration, [&](const Interval& piece, bool is_pause) {
      found |= is_pause && piece.begin > iteration.begin && piece.end < iteration.end;
    });
    return found;
  };
  if (2 * std::ranges::count_if(iterations, is_interrupted) <= std::ssize(iterations))
    std::erase_if(iterations, is_interrupted);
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
  drop_interrupted(process, result.steady);
  if (!process.slice.follows_commands) drop_slow_start(process, order, result);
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

}  // namespace kernlap::analysis
