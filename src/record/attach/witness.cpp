// Tells `kernlap run` that we got into its program, so that a trace without calls can be explained.
#include <sys/prctl.h>

#include <array>
#include <cstdlib>

#include "base/descriptor.hpp"
#include "base/unobtrusive.hpp"
#include "trace/environment.hpp"

namespace {

[[gnu::constructor]] void sign_witness_file() {
  const kernlap::Unobtrusive unobtrusive;
  const char* setting = secure_getenv(kernlap::trace::kWitnessVariable);
  char* rest = nullptr;
  if (setting == nullptr || std::strtol(setting, &rest, 10) != getppid() || *rest != ':') return;
  std::array<char, 16> name{};
  prctl(PR_GET_NAME, name.data());
  const kernlap::Descriptor file(rest + 1, O_WRONLY | O_NOFOLLOW);
  [[maybe_unused]] const ssize_t written = write(file.get(), name.data(), name.size());
}

}  // namespace
