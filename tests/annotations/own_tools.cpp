// A program with an NVTX tool and an OpenMP tool of its own, in its executable. It prints which of them were started.
#include <dlfcn.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>

namespace {

using ExportTable = const void* (*)(std::uint32_t);

const void* no_tables(std::uint32_t /*id*/) { return nullptr; }

int start_nvtx_tool(ExportTable tables) { return tables == no_tables && std::puts("own NVTX tool") >= 0 ? 7 : 0; }

}  // namespace

extern "C" {
// NOLINTNEXTLINE(readability-identifier-naming)
[[gnu::used]] int (*InitializeInjectionNvtx2_fnptr)(ExportTable) = start_nvtx_tool;

[[gnu::visibility("default")]] void* ompt_start_tool(unsigned /*version*/, const char* /*runtime*/) {
  struct Tool {
    int (*initialise)() = [] { return std::puts("own OpenMP tool"); };
    void (*finalise)() = [] {};
    void* data = nullptr;
  };
  static Tool tool;
  return &tool;
}
}

int main() {
  // As NVTX's headers do, it prefers the tool that the environment names.
  auto* start = InitializeInjectionNvtx2_fnptr;
  if (const char* path = secure_getenv("NVTX_INJECTION64_PATH"))
    start = reinterpret_cast<decltype(start)>(dlsym(dlopen(path, RTLD_LAZY), "InitializeInjectionNvtx2"));
  std::printf("%d\n", start(no_tables));
#pragma omp parallel num_threads(1)
  std::puts("region");
}
