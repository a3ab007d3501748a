// Passes records to instruments in the same process, so that they and the trace file have one source.
#pragma once

#include <atomic>
#include <vector>

#include "trace/encoder.hpp"

namespace kernlap::capture {

/// Kept for good, because an instrument may start at any later time.
template <trace::Kind K>
inline constexpr bool kIsDefinition =
    K == trace::Kind::device || K == trace::Kind::queue || K == trace::Kind::kernel || K == trace::Kind::label;

template <trace::Kind K>
inline constexpr bool kIsForListeners =
    K == trace::Kind::command || K == trace::Kind::completion || K == trace::Kind::task ||
    K == trace::Kind::allocation || K == trace::Kind::release;

inline constinit std::atomic<std::size_t> listener_count{0};

template <class Record>
std::vector<std::byte> encoded(Nanoseconds time, Record record) {
  std::vector<std::byte> bytes(trace::Encoder::size_bound(record));
  bytes.resize(trace::Encoder::encode(bytes.data(), time, record));
  return bytes;
}

void keep_definition(const std::vector<std::byte>& record);
void tell_listeners(const std::vector<std::byte>& record);

}  // namespace kernlap::capture
