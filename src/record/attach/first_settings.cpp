// The recorder is loaded at the first OpenCL call, and by then a daemon may have cleared its environment. This
// keeps what was so at the start.
#include <pthread.h>
#include <sys/auxv.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <string_view>

#include "base/clock.hpp"
#include "record/capture/settings.hpp"

namespace {

/// NAME=VALUE entries, each ended by a zero byte. It has room for several paths of the greatest length.
constinit std::array<char, 32768> first_settings{};
constinit kernlap::Nanoseconds start_time = 0;

[[gnu::constructor]] void copy_settings() {
  start_time = kernlap::host_now();
  pthread_atfork(nullptr, nullptr, [] { start_time = kernlap::host_now(); });
  if (getauxval(AT_SECURE) != 0) return;
  std::size_t used = 0;
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (!text.starts_with("KERNLAP_") || used + text.size() + 2 > first_settings.size()) continue;
    std::memcpy(&first_settings[used], text.data(), text.size());
    used += text.size() + 1;
  }
}

}  // namespace

std::int64_t kernlap_preload_start() noexcept { return start_time; }

const char* kernlap_preload_setting(const char* variable) noexcept {
  const std::size_t length = std::strlen(variable);
  for (const char* entry = first_settings.data(); *entry != '\0'; entry += std::strlen(entry) + 1) {
    if (std::strncmp(entry, variable, length) == 0 && entry[length] == '=') return entry + length + 1;
  }
  return nullptr;
}
