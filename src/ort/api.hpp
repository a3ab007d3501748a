// ONNX Runtime's C++ wrappers, over the table of functions that it hands to a plugin. Nothing links its library.
#pragma once

#define ORT_API_MANUAL_INIT
#include <onnxruntime_cxx_api.h>

#include <array>

#include "base/text.hpp"

namespace kernlap::ort {

inline constexpr const char* kProviderName = "KernlapExecutionProvider";
/// The oldest that can make its own device entries. Asking for it lets any headers serve every runtime since.
inline constexpr std::uint32_t kApiVersion = 24;

/// Of the runtime that loaded us, such as {1, 24, 1}.
inline std::array<int, 3> runtime_version{};

/// Turns an exception into a status.
template <class Action>
OrtStatus* status_of(Action action) noexcept {
  try {
    action();
    return nullptr;
  } catch (...) {
    return Ort::GetApi().CreateStatus(ORT_EP_FAIL, ("kernlap: " + describe_current_exception()).c_str());
  }
}

}  // namespace kernlap::ort
