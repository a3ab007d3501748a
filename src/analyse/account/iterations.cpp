#include "analyse/account/iterations.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <unordered_map>

#include "analyse/account/dependencies.hpp"
#include "analyse/table/table.hpp"

namespace kernlap::analysis {
namespace {

using timeline::Command;
using timeline::Index;
using timeline::kNone;
using timeline::Process;
using Units = std::vector<Iterations::One>;

constexpr std::size_t kFewestIterations = 3;

Nanoseconds enqueued_at(const Process& process, Index command) {
  return process.calls[process.commands[command].call].begin;
}

Nanoseconds end_of(const Process& process, Index index) {
  const Command& command = process.commands[index];
  return command.timed() ? command.end : std::max(command.over_by, process.calls[command.call].end);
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
Iterations from_scope(const Process& process, const std::vector<Index>& order, Index label) {
  std::vector<std::pair<Iterations::One, Nanoseconds>> stays;  // With how many commands each enqueued.
  for (const timeline::Span& span : process.spans) {
    if (span.label != label) continue;
    auto& [unit, count] = stays.emplace_back(Iterations::One{span.begin, span.end}, 0);
    auto index =
        std::ranges::lower_bound(order, span.begin, {}, [&](Index command) { return enqueued_at(process, command); });
    for (; index != order.end() && enqueued_at(process, *index) < span.end; ++index) {
      if (process.calls[process.commands[*index].call].thread != span.thread) continue;
      unit.end = std::max(unit.end, end_of(process, *index));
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

/// One thread's commands, each as a number that is the same for like ones, and odd if the thread then waited.
struct Sequence {
  std::vector<Index> commands;
  std::vector<std::uint32_t> tokens;
};

Sequence busiest_sequence(const Process& process, const std::vector<Index>& order) {
  const auto thread_of = [&](Index index) { return process.calls[process.commands[index].call].thread; };
  std::vector<std::size_t> counts(process.threads.size());
  for (const Index index : order) ++counts[thread_of(index)];
  const auto thread = static_cast<Index>(std::ranges::max_element(counts) - counts.begin());
  const Index finish = function_named(process, "clFinish");
  const Index wait = function_named(process, "clWaitForEvents");

  // A kernel that is made anew for each iteration is still the same, and so is a scope with a counter in its name.
  std::map<std::tuple<std::string_view, std::vector<std::uint64_t>>, std::uint32_t> kinds;
  std::vector<std::uint32_t> kind_of_launch;
  for (const timeline::Launch& launch : process.launches) {
    const std::string_view name = launch.kernel != kNone ? std::string_view(process.kernels[launch.kernel].name) : "";
    kind_of_launch.push_back(kinds.try_emplace({name, launch.global_size}, kinds.size()).first->second);
  }
  Sequence sequence;
  Index next_call = 0;
  const auto note_waits_before = [&](std::size_t limit) {
    for (; next_call < limit; ++next_call) {
      const timeline::Call& call = process.calls[next_call];
      if (call.thread == thread && (call.function == finish || call.function == wait) && !sequence.tokens.empty())
        sequence.tokens.back() |= 1;
    }
  };
  for (const Index index : order) {
    if (thread_of(index) != thread) continue;
    const Command& command = process.commands[index];
    note_waits_before(command.call);
    const std::uint32_t kind =
        command.launch != kNone
            ? kind_of_launch[command.launch]
            : kinds.try_emplace({process.name_of(command), {command.bytes}}, kinds.size()).first->second;
    sequence.commands.push_back(index);
    sequence.tokens.push_back(2 * kind + (command.blocking ? 1 : 0));
  }
  note_waits_before(process.calls.size());
  return sequence;
}

/// The distance at which tokens agree most often, if that is at least half the time. It is one at which the rarest
/// token of the middle recurs.
std::size_t best_period(std::span<const std::uint32_t> tokens) {
  constexpr std::size_t kMostCandidates = 24;
  std::unordered_map<std::uint32_t, std::size_t> counts;
  for (const std::uint32_t token : tokens) ++counts[token];
  const auto middle = tokens.subspan(tokens.size() / 3, tokens.size() / 3);
  const auto anchor =
      std::ranges::min_element(middle, {}, [&](std::uint32_t token) { return counts[token] - kFewestIterations; });
  const auto start = static_cast<std::size_t>(std::to_address(anchor) - tokens.data());

  std::size_t best = 0;
  double best_score = 0.5;
  for (std::size_t period = 1, tried = 0; period * kFewestIterations <= tokens.size() && tried < kMostCandidates;
       ++period) {
    if (tokens[start + period] != *anchor) continue;
    ++tried;
    std::size_t agreeing = 0;
    for (std::size_t at = period; at < tokens.size(); ++at) agreeing += tokens[at] == tokens[at - period] ? 1 : 0;
    const double score = static_cast<double>(agreeing) / static_cast<double>(tokens.size() - period);
    if (score > best_score + (best == 0 ? 0 : 0.02)) std::tie(best, best_score) = std::pair(period, score);
  }
  return best;
}

/// The last period of the longest stretch that repeats, moved back to end where the thread waited, if it ever does.
std::span<const std::uint32_t> repeating_unit(std::span<const std::uint32_t> tokens, std::size_t period) {
  std::size_t longest = 0;
  std::size_t end = period;
  for (std::size_t at = period, length = 0; at < tokens.size(); ++at) {
    length = tokens[at] == tokens[at - period] ? length + 1 : 0;
    if (length >= longest) std::tie(longest, end) = std::pair(length, at + 1);
  }
  for (std::size_t back = 0; back < period && back <= longest; ++back) {
    if (tokens[end - back - 1] % 2 != 0) return tokens.subspan(end - back - period, period);
  }
  return tokens.subspan(end - period, period);
}

Iterations from_commands(const Process& process, const std::vector<Index>& order) {
  const auto [commands, tokens] = busiest_sequence(process, order);
  const std::size_t period = tokens.size() >= kFewestIterations ? best_period(tokens) : 0;
  if (period == 0) return {};
  const std::span<const std::uint32_t> unit = repeating_unit(tokens, period);
  const std::boyer_moore_searcher searcher(unit.begin(), unit.end());
  Iterations result{.commands = period};
  for (auto at = tokens.begin(); (at = std::search(at, tokens.end(), searcher)) != tokens.end();
       at += std::ssize(unit)) {
    const auto own = std::span(commands).subspan(at - tokens.begin(), period);
    Iterations::One& one = result.steady.emplace_back(Iterations::One{enqueued_at(process, own.front())});
    for (const Index index : own) one.end = std::max(one.end, end_of(process, index));
  }
  return result.steady.size() >= kFewestIterations - 1 && 2 * result.steady.size() * period >= tokens.size()
             ? result
             : Iterations();
}

/// Leading ones that are much slower than most, up to a third of all.
void drop_slow_start(Units& units) {
  std::vector<Nanoseconds> latencies(units.size());
  std::ranges::transform(units, latencies.begin(), [](const Iterations::One& unit) { return unit.end - unit.begin; });
  const Nanoseconds usual = median(latencies);
  units.erase(units.begin(),
              std::find_if(units.begin(), units.begin() + std::ssize(units) / 3,
                           [&](const Iterations::One& unit) { return unit.end - unit.begin - usual <= usual / 2; }));
}

}  // namespace

Iterations find_iterations(const Process& process) {
  std::vector<Index> order = enqueue_order(process);
  std::erase_if(order, [&](Index index) { return !is_work(process.commands[index]); });
  if (order.empty()) return {};
  Iterations result = from_commands(process, order);
  // A layer that is entered several times in each inference is not the unit.
  if (const Index scope = repeating_scope(process, order.size()); scope != kNone) {
    Iterations scoped = from_scope(process, order, scope);
    if (result.steady.empty() || scoped.steady.size() < 2 * result.steady.size()) result = std::move(scoped);
  }
  if (result.steady.empty()) return {};
  drop_slow_start(result.steady);
  const Nanoseconds begin = result.steady.front().begin;
  result.warm_up = std::max<Nanoseconds>(begin - enqueued_at(process, order.front()), 0);
  result.warm_up_commands =
      std::ranges::lower_bound(order, begin, {}, [&](Index index) { return enqueued_at(process, index); }) -
      order.begin();
  return result;
}

Table iteration_table(const timeline::Timeline& timeline, std::span<const Iterations> iterations) {
  Table table{{{"process", "process"},
               {"scope", "scope"},
               {"count", "count", Unit::count},
               {"commands", "commands", Unit::count},
               {"warm_up_ns", "warm-up", Unit::nanoseconds},
               {"warm_up_commands", "", Unit::count},
               {"median_ns", "median", Unit::nanoseconds},
               {"min_ns", "min", Unit::nanoseconds},
               {"max_ns", "max", Unit::nanoseconds},
               {"pause_ns", "pause", Unit::nanoseconds}}};
  for (std::size_t index = 0; index < iterations.size(); ++index) {
    const Iterations& found = iterations[index];
    if (found.steady.empty()) continue;
    std::vector<Nanoseconds> latencies;
    latencies.reserve(found.steady.size());
    for (const Iterations::One& unit : found.steady) latencies.push_back(unit.end - unit.begin);
    const std::optional<Nanoseconds> pause = found.pause();
    table.rows.push_back({timeline.processes[index].label(), found.scope.empty() ? Cell() : Cell(found.scope),
                          std::ssize(found.steady), static_cast<std::int64_t>(found.commands), found.warm_up,
                          static_cast<std::int64_t>(found.warm_up_commands), median(latencies),
                          std::ranges::min(latencies), std::ranges::max(latencies), pause ? Cell(*pause) : Cell()});
  }
  return table;
}

std::optional<Nanoseconds> Iterations::pause() const {
  std::vector<Nanoseconds> pauses;
  for (std::size_t index = 1; index < steady.size(); ++index)
    pauses.push_back(std::max<Nanoseconds>(steady[index].begin - steady[index - 1].end, 0));
  return pauses.empty() ? std::nullopt : std::optional(median(pauses));
}

}  // namespace kernlap::analysis
