#include "kernlap/registry.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace kernlap {

std::string Registry::Key::text() const {
  return fmt::format("{} ({}, {}, {})", type, engine == Engine::opencl ? "opencl" : "host",
                     data == DataType::float32 ? "float32" : "int64",
                     layout == Layout::row_major ? "row_major" : "channels_last");
}

const Operator* Registry::find(const std::string& type) const {
  const auto found = operators_.find(type);
  return found != operators_.end() ? &found->second : nullptr;
}

Registry& Registry::add(const std::string& type, Operator meaning) {
  if (!meaning.infer) throw Error(fmt::format("the operator {} has no `infer`", type));
  if (!operators_.emplace(type, std::move(meaning)).second)
    throw Error(fmt::format("the operator {} is already registered", type));
  return *this;
}

Registry& Registry::add(const Key& key, Implementation implementation) {
  if (std::ranges::count(implementations_, key, &std::pair<Key, Implementation>::first) > 0)
    throw Error(fmt::format("{} is already registered. To go before it, use Registry::prefer", key.text()));
  return prefer(key, std::move(implementation));
}

Registry& Registry::prefer(const Key& key, Implementation implementation) {
  const bool is_host = key.engine == Engine::host;
  if (is_host ? !implementation.compute : !implementation.prepare)
    throw Error(fmt::format("the implementation of {} has no `{}`", key.text(), is_host ? "compute" : "prepare"));
  implementations_.emplace(implementations_.begin(), key, std::move(implementation));
  return *this;
}

}  // namespace kernlap
