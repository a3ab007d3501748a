// Questions of our own to a clGet*Info function. A failure gives zero or empty text.
#pragma once

#include <CL/cl.h>

#include <string>
#include <vector>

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

/// For clGetPlatformIDs and clGetDeviceIDs, which report "none" as an error.
template <class Id, class Getter>
std::vector<Id> query_ids(Getter getter) {
  cl_uint count = 0;
  if (getter(0, nullptr, &count) != CL_SUCCESS || count == 0) return {};
  std::vector<Id> ids(count);
  return getter(count, ids.data(), nullptr) == CL_SUCCESS ? ids : std::vector<Id>();
}

}  // namespace kernlap
