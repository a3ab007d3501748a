// Questions of our own to a clGet*Info function. A failure gives zero or empty text.
#pragma once

#include <CL/cl.h>

#include <string>

namespace kernlap {

template <class Value, class Getter, class Handle>
Value query(Getter getter, Handle handle, cl_uint name) {
  Value value{};
  // NOLINTNEXTLINE(bugprone-sizeof-expression): the value may be a handle.
  return getter(handle, name, sizeof(Value), static_cast<void*>(&value), nullptr) == CL_SUCCESS ? value : Value{};
}

template <class Getter, class Handle>
std::string query_text(Getter getter, Handle handle, cl_uint name) {
  std::size_t size = 0;
  if (getter(handle, name, 0, nullptr, &size) != CL_SUCCESS) return {};
  std::string text(size + 1, '\0');
  if (getter(handle, name, size, text.data(), nullptr) != CL_SUCCESS) return {};
  text.resize(text.find('\0'));
  return text;
}

}  // namespace kernlap
