// Passes records to instruments in the same process, so that they and the trace file have one source.
#pragma once

#include <atomic>
#include <vector>

#include "trace/encoder.hpp"

namespace kernlap::capture {

template <trace::Kind K>
inline constexpr bool kIsForListeners =
    K == trace::Kind::command || K == trace::Kind::completion || K == trace::Kind::task ||
    K == trace::Kind::allocation || K == trace::Kind::release || K == trace::Kind::signal;

inline constinit std::atomic<std::size_t> listener_count{0};

template <class Record>
std::vector<std::byte> encoded(Nanoseconds time, Record record) {
  std::vector<std::byte> bytes(trace::Encoder::size_bound(record));
  bytes.resize(trace::Encoder::encode(bytes.data(), time, record));
  return bytes;
}

/// Takes encoded definitions. They are made on request from the tables that the hooks need anyway.
using Definitions = std::vector<std::vector<std::byte>>;

void tell_listeners(const std::vector<std::byte>& record);

}  // namespace kernlap::capture
