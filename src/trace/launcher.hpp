// Which parallel launcher started a process, and as which rank, by the variables that launchers set.
//
// Launchers nest: srun starts MPI's daemons, and a batch script runs mpiexec. A process inherits the variables of them
// all, so the innermost is the one whose variables an outer process does not have, or has with other values.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace kernlap::trace {

/// One process's place in a parallel launch.
struct Membership {
  std::uint64_t launch = 0;  ///< The same for all its processes.
  std::uint64_t rank = 0;
};

/// Gives a variable's value in some process's environment, or null.
using Variables = std::function<const char*(const char* name)>;

/// What an environment says of every launcher, as text that another process can be given.
std::string launcher_fingerprint(const Variables& variables);

/// The place that `own` gives a process, from a launcher that started it after an outer process had `outer` as its
/// fingerprint. Empty if there is no such launcher.
std::optional<Membership> membership_since(const Variables& own, std::string_view outer);

}  // namespace kernlap::trace
