#include "cli/parallel_launch.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "cli/other_process.hpp"
#include "trace/layout.hpp"

namespace kernlap::cli {
namespace {

/// MPICH names no job in the environment, but its proxies on every node are told where their mpiexec listens.
std::uint64_t with_hydra_job(std::uint64_t launch, const OtherProcess& launcher) {
  const std::vector<std::string> words = launcher.arguments();
  const auto option = std::ranges::find(words, "--control-port");
  return words.end() - option >= 2 ? trace::stable_hash(option[1], launch) : launch;
}

}  // namespace

std::optional<trace::Membership> parallel_membership() {
  if (!trace::membership_since(secure_getenv, {})) return std::nullopt;
  // The nearest ancestor that lacks some launcher's variables is that launcher.
  for (pid_t pid = getppid(); pid > 0; pid = OtherProcess(pid).parent()) {
    const OtherProcess ancestor(pid);
    const Environment outer = ancestor.environment().value_or(Environment());
    const auto variables = [&](const char* name) { return outer.contains(name) ? outer.at(name).c_str() : nullptr; };
    if (auto membership = trace::membership_since(secure_getenv, trace::launcher_fingerprint(variables))) {
      membership->launch = with_hydra_job(membership->launch, ancestor);
      return membership;
    }
  }
  return trace::membership_since(secure_getenv, {});
}

}  // namespace kernlap::cli
