// What the C API's files share.
#pragma once

#include "base/options.hpp"
#include "base/text.hpp"
#include "kernlap/event.hpp"
#include "kernlap/kernlap.h"

struct kernlap_event {  // NOLINT(readability-identifier-naming)
  kernlap::Event event;
  std::optional<kernlap::UserEvent> owner;
};

namespace kernlap::c_api {

inline thread_local std::string last_error;

/// Runs `action`, and turns an exception into the result that means an error.
template <class Action>
auto guarded(Action action) noexcept {
  using Result = std::conditional_t<std::is_void_v<decltype(action())>, kernlap_status, decltype(action())>;
  try {
    if constexpr (std::is_void_v<decltype(action())>) {
      action();
      return KERNLAP_OK;
    } else {
      return action();
    }
  } catch (...) {
    last_error = kernlap::describe_current_exception();
    if constexpr (std::is_pointer_v<Result>) {
      return Result{};
    } else {
      return KERNLAP_ERROR;
    }
  }
}

template <class Pointer>
Pointer given(Pointer pointer, const char* name) {
  if (pointer == nullptr) throw Error(std::string("the argument '") + name + "' is null");
  return pointer;
}

inline Options::Pairs pairs_of(const kernlap_option* options, std::size_t count) {
  Options::Pairs pairs(count);
  for (std::size_t i = 0; i < count; ++i)
    pairs[i] = {given(given(options, "options")[i].key, "key"), given(options[i].value, "value")};
  return pairs;
}

}  // namespace kernlap::c_api
