// Sorts the time in which every device was idle by what could be done about it. No instant counts twice.
#pragma once

#include "analyse/explain/findings.hpp"
#include "analyse/explain/host_work.hpp"

namespace kernlap::analysis {

enum class WaitHabit : std::uint8_t { after_each_launch, frequent, blocking_transfer };
inline constexpr std::size_t kWaitHabits = 3;

struct IdleEvidence {
  Evidence host;      ///< The program's own work, by the innermost scope or task that holds most of it.
  Evidence one_offs;  ///< Stretches of that work which are each longer than all the rest.
  HostWork host_places;
  HostWork one_off_places;
  Nanoseconds round_trip_copies = 0;  ///< Around host work that sits between a read and a write.
  Nanoseconds host_in_round_trips = 0;
  Evidence unbalanced_loops;
  std::array<Evidence, kWaitHabits> waits;  ///< These four are by the command that ran next.
  Evidence launches;
  Evidence user_events;
  Evidence dependencies;
};

/// Where one process's part of the evidence lies.
struct IdlePlaces {
  Interval one_off;
  Cover excess_of_loops;
  std::vector<std::optional<WaitHabit>> habits;  ///< For each of Dependencies::waits.
};

/// Whether a function makes or frees device memory.
bool allocates(std::string_view function);

IdlePlaces gather_idle_evidence(const Account& account, Phase phase, IdleEvidence& evidence);

}  // namespace kernlap::analysis
