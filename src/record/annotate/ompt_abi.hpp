// The layouts and numbers of OpenMP's tool interface, so that kernlap builds without omp-tools.h.
#pragma once

#include <cstdint>

namespace kernlap::annotate {

/// The word that the runtime keeps for us with each region and task.
struct OmptData {
  void* pointer;
};

using OmptFunction = void (*)();
using OmptLookup = OmptFunction (*)(const char* name);

struct OmptTool {
  int (*initialise)(OmptLookup lookup, int initial_device, OmptData* data);
  void (*finalise)(OmptData* data);
  OmptData data;
};

constexpr int kOmptBegin = 1;
constexpr int kOmptInitialTask = 1;
constexpr int kOmptTaskwait = 5;
constexpr int kOmptTaskgroup = 6;
constexpr int kOmptLeague = 0x4000'0000;  ///< A `teams` construct, whose teams are regions of their own.

enum OmptEvent : std::uint8_t {
  kOmptParallelBegin = 3,
  kOmptParallelEnd = 4,
  kOmptTaskSchedule = 6,
  kOmptImplicitTask = 7,
  kOmptSyncRegionWait = 16,
};

}  // namespace kernlap::annotate
