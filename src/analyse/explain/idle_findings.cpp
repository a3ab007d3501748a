// Findings about what the host did while the device was idle.
#include <fmt/format.h>

#include "analyse/explain/idle_evidence.hpp"
#include "base/text.hpp"

namespace kernlap::analysis {
namespace {

using timeline::Index;

class IdleFinder {
 public:
  IdleFinder(Findings& findings, Phase phase) : findings_(findings), phase_(phase) {
    for (const Replayable& process : findings.processes)
      places_.push_back(gather_idle_evidence(process.account, phase, evidence_));
  }

  void host_work() {
    const auto where = [](const Evidence& evidence, const HostWork& places) {
      return (evidence.by_name.empty() ? "" : fmt::format(" Most of that was in {}.", evidence.largest())) +
             places.text();
    };
    std::string evidence = fmt::format("The device sat idle {}, while the program ran its own code or slept.{}",
                                       evidence_.host.how_often(), where(evidence_.host, evidence_.host_places));
    if (2 * evidence_.host_in_round_trips > evidence_.host.time + evidence_.one_offs.time) {
      evidence += fmt::format(" It is a round trip: the work sits between a read and a write, which take another {}.",
                              format_duration(evidence_.round_trip_copies));
    }
    propose(
        evidence_.host, "host_bound", "The device waits for the host's own work", evidence,
        phase_ == kSteady
            ? "Speed that work up, or move it to the device. Or enqueue the next commands before it, so that "
              "they overlap it."
            : kStartUpAdvice,
        "if that work took no time",
        [&](std::size_t index) {
          return Change{.own_time = [&, index](Index, const Interval& whole) {
            const Interval stretch = whole.within(window(index));
            return stretch.length() - stretch.within(places_[index].one_off).length();
          }};
        },
        &evidence_.host_places);
    propose(
        evidence_.one_offs, "host_bound", "The device waits for one long piece of the host's own work",
        fmt::format("The device sat idle {}, while the program ran its own code or slept.{}",
                    evidence_.one_offs.how_often(), where(evidence_.one_offs, evidence_.one_off_places)),
        kStartUpAdvice, "if that work took no time",
        [&](std::size_t index) {
          return Change{.own_time = [&, index](Index, const Interval& stretch) {
            return stretch.within(places_[index].one_off).length();
          }};
        },
        &evidence_.one_off_places);
    propose(
        evidence_.unbalanced_loops, "unbalanced_workers", "CPU workers are unbalanced",
        fmt::format("In {}, the slowest worker ran this much longer than the mean: {}.",
                    counted(evidence_.unbalanced_loops.count, "parallel loop"), evidence_.unbalanced_loops.largest()),
        "Hand out the work dynamically, in smaller pieces.", "if the workers had equal shares", [&](std::size_t index) {
          return Change{.own_time = [&, index](Index, const Interval& stretch) {
            return places_[index].excess_of_loops.overlap(stretch);
          }};
        });
  }

  void waits() {
    wait(WaitHabit::after_each_launch, "finish_after_launch", "The host waits (clFinish) after every launch",
         "Remove the clFinish or clWaitForEvents between launches: an in-order queue keeps their order. Wait once, for "
         "the result.");
    wait(WaitHabit::frequent, "frequent_waits", "The host waits for the device too often",
         "Enqueue the next batch before waiting for the last one's event.");
    wait(WaitHabit::blocking_transfer, "blocking_transfers", "Blocking transfers drain the queue",
         "Join small ones into one. Or make them non-blocking, and wait only where the data is needed: some drivers "
         "need pinned host memory for that, from a mapped CL_MEM_ALLOC_HOST_PTR buffer.");
  }

  void launches() {
    propose(evidence_.launches, "launch_bound", "Kernels are too short to hide their launches",
            idle_before(evidence_.launches, "although the host was not waiting for it") +
                " Profiling makes each launch dearer.",
            "Fuse small kernels, or give each launch more work.", "if there were half as many launches",
            [&](std::size_t index) {
              const Account& account = findings_.processes[index].account;
              const auto halved = [&, index](const Interval& stretch) {
                return stretch.within(window(index)).length() / 2;
              };
              return Change{
                  .launch = [=](Index,
                                const Interval& delay) { return delay.length() <= kLongestLaunch ? halved(delay) : 0; },
                  .call =
                      [=, &account](Index call) {
                        const timeline::Call& made = account.process.calls[call];
                        return account.compiling.has_call(call) ? 0 : halved({made.begin, made.end});
                      }};
            });
  }

  void blocked_commands() {
    propose(evidence_.user_events, "user_event", "Commands wait for a user event",
            idle_before(evidence_.user_events, "until the host set a user event"),
            "Set the event sooner, or put work that does not need it on another queue.",
            "if each event were set at once", [&](std::size_t index) {
              // What the setter did meanwhile is no longer waited for, although it may be the thread that enqueues.
              std::vector<Interval> unset;
              for (const timeline::UserEvent& event : findings_.processes[index].account.process.user_events)
                unset.push_back(window(index).within({event.created, event.set.value_or(0)}));
              return Change{.own_time = [cover = Cover(std::move(unset))](Index, const Interval& stretch) {
                return cover.overlap(stretch);
              }};
            });
    propose(evidence_.dependencies, "dependency", "A device waits for another's work",
            idle_before(evidence_.dependencies, "until a dependency on another device had ended"),
            "Pipeline the devices, so that each has the next item to work on, or share the work more evenly.",
            "if neither waited for the other", [&](std::size_t index) {
              const Account& account = findings_.processes[index].account;
              const Nanoseconds last_start =
                  account.by_start.empty() ? 0 : account.process.commands[account.by_start.back()].start;
              return Change{.skips_wait =
                                [&, index, last_start](const HostWait& one) {
                                  return window(index).holds(one.end) && one.end <= last_start;
                                },
                            .devices_are_independent = true};
            });
  }

 private:
  static constexpr const char* kStartUpAdvice =
      "Keep its result between runs, or do it on another thread while the device works.";

  Interval window(std::size_t process) const { return findings_.run.processes[process].phase(phase_); }

  static std::string idle_before(const Evidence& evidence, std::string_view cause) {
    return fmt::format("The device sat idle {}, {}. Next to run: {}.", evidence.how_often(), cause, evidence.largest());
  }

  void propose(const Evidence& evidence, const char* kind, const char* title, std::string text, const char* advice,
               const char* assumption, const Findings::Fix& fix, const HostWork* places = nullptr) {
    Finding finding{kind, phase_, title, std::move(text), advice, evidence.time, {}, assumption};
    finding.sites = places != nullptr ? places->sites() : evidence.sites.ranked();
    findings_.propose(std::move(finding), fix);
  }

  void wait(WaitHabit habit, const char* kind, const char* title, const char* advice) {
    const Evidence& evidence = evidence_.waits[static_cast<std::size_t>(habit)];
    if (evidence.count < 3) return;  // That is no habit.
    std::string text = idle_before(evidence, "while the host woke from a wait and launched again");
    // Measured on NVIDIA: without such waits, launches queue up and each costs more.
    constexpr Nanoseconds kShortWait = 100'000;
    if (evidence.time / evidence.count < kShortWait)
      text += " The saving may be much less than predicted, because waits this short are mostly the driver's cost.";
    propose(evidence, kind, title, std::move(text), advice, "if the host did not wait there", [&](std::size_t index) {
      const HostWait* first = findings_.processes[index].account.dependencies.waits().data();
      return Change{.skips_wait = [&, index, first](const HostWait& one) {
        return places_[index].habits[&one - first] == habit;
      }};
    });
  }

  Findings& findings_;
  Phase phase_;
  IdleEvidence evidence_;
  std::vector<IdlePlaces> places_;
};

/// What each call of the steady state spent on allocating. Some drivers allocate at a buffer's first use, so that
/// includes whatever the next enqueue took beyond a usual one.
std::map<Index, Nanoseconds> allocation_costs(const Account& account) {
  constexpr Nanoseconds kUsualEnqueue = 20'000;
  const timeline::Process& process = account.process;
  std::vector<bool> is_allocating;
  is_allocating.reserve(process.functions.size());
  for (const std::string& function : process.functions) is_allocating.push_back(allocates(function));
  std::map<Index, Nanoseconds> costs;
  std::vector<bool> has_new_buffer(process.threads.size());
  auto command = process.commands.begin();
  const Interval steady = account.run.phase(kSteady);
  for (Index index = 0; index < process.calls.size(); ++index) {
    const timeline::Call& call = process.calls[index];
    const Nanoseconds time = steady.within({call.begin, call.end}).length();
    if (is_allocating[call.function] && time > 0) {
      costs[index] = time;
      has_new_buffer[call.thread] =
          has_new_buffer[call.thread] || process.functions[call.function].starts_with("clCreate");
    }
    if (command == process.commands.end() || command->call != index) continue;
    if (has_new_buffer[call.thread] && command->work == trace::Work::kernel && time > kUsualEnqueue &&
        !account.compiling.has_call(index))
      costs[index] = time - kUsualEnqueue;
    has_new_buffer[call.thread] = false;
    ++command;
  }
  return costs;
}

}  // namespace

void find_idle_time(Findings& findings, Phase phase) {
  if (findings.run.length_of(phase) == 0) return;
  IdleFinder finder(findings, phase);
  finder.host_work();
  finder.blocked_commands();
  if (phase != kSteady) return;  // The rest are habits of a loop.
  finder.waits();
  finder.launches();
}

void find_allocations(Findings& findings) {
  Evidence evidence;
  std::int64_t allocations = 0;
  std::vector<std::map<Index, Nanoseconds>> costs;
  for (const auto& [account, replay] : findings.processes) {
    const timeline::Process& process = account.process;
    for (const auto& [index, time] : costs.emplace_back(allocation_costs(account))) {
      const timeline::Call& call = process.calls[index];
      const std::string& function = process.functions[call.function];
      evidence.add(time, {call.begin, call.end}, allocates(function) ? function : "the first launch after one",
                   function.starts_with("clCreate") || function == "clSVMAlloc"
                       ? process.site_of(process.stack_of(index))
                       : nullptr);
    }
    allocations += std::ranges::count_if(process.allocations, [&](const timeline::Allocation& allocation) {
      return allocation.created && account.run.phase(kSteady).holds(*allocation.created);
    });
  }
  if (allocations < 3) return;
  findings.propose(
      {.kind = "allocation_in_loop",
       .title = "Memory is allocated inside the loop",
       .evidence = fmt::format("{} took {}: in {}.", counted(allocations, "allocation"), format_duration(evidence.time),
                               evidence.largest()),
       .advice = "Allocate the buffers once, or keep a pool of them.",
       .at_stake = evidence.time,
       .assumption = "if the buffers were reused",
       .sites = evidence.sites.ranked()},
      [&](std::size_t index) {
        const auto cost = [&own = costs[index]](Index call) { return own.contains(call) ? own.at(call) : 0; };
        // What an enqueue spent on allocating held its own kernel up too.
        return Change{
            .launch =
                [cost, &process = findings.processes[index].account.process](Index command, const Interval& delay) {
                  return std::min(cost(process.commands[command].call), delay.length());
                },
            .call = cost};
      });
}

}  // namespace kernlap::analysis
