// The layouts and numbers of NVTX's injection interface, so that kernlap builds without NVTX's headers.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace kernlap::annotate {

struct NvtxAttributes {
  enum class Message : std::int32_t { narrow = 1, wide = 2, registered = 3 };  // NOLINT(performance-enum-size)
  std::uint16_t version;
  std::uint16_t size;
  std::array<std::uint32_t, 7> category_colour_and_payload;
  Message message_type;
  const void* message;
};

using NvtxFunction = void (*)();

struct NvtxCallbackTables {
  std::size_t size;
  int (*get)(int module, NvtxFunction*** slots, unsigned* count);
};

struct NvtxExtension {
  struct Segment {
    std::size_t id;
    std::size_t count;
    NvtxFunction* slots;
  };
  std::uint16_t version;
  std::uint16_t size;
  std::uint16_t module;
  std::uint16_t compatibility;
  std::size_t segment_count;
  const Segment* segments;
};

/// What a push or pop returns with no tool, and so with us.
constexpr int kDepthNotTracked = -2;

constexpr std::uint32_t kNvtxCallbackTables = 1;

/// Each is a table of functions, with their places in it.
struct NvtxCore {
  static constexpr int kModule = 1;
  enum Slot : std::uint8_t { kStartEx = 4, kStartA, kStartW, kEnd, kPushEx, kPushA, kPushW, kPop };
};
struct NvtxDomains {
  static constexpr int kModule = 5;
  enum Slot : std::uint8_t { kStartEx = 2, kEnd, kPushEx, kPop, kRegisterA = 10, kRegisterW, kCreateA, kCreateW };
};
struct NvtxPayloads {
  static constexpr int kModule = 2;
  enum Slot : std::uint8_t { kPush = 3, kPop, kStart, kEnd, kIsEnabled };
};

}  // namespace kernlap::annotate
