#pragma once

#include <cstdint>
#include <string_view>

#include "kernlap/api.h"

namespace kernlap {

/// Names a layer for as long as it lives. Commands enqueued and scheduler work started on this thread meanwhile belong
/// to it, whenever they run. Scopes nest into paths such as "block1/conv".
///
/// A scope belongs to the thread that made it, and scopes end in the reverse order of their making, as locals do.
/// Every distinct path is remembered for good, so do not put a counter in a name.
class KERNLAP_API Scope {
 public:
  /// Copies `name`.
  explicit Scope(std::string_view name);
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;
  ~Scope();

  /// Notes a fact about the layer, such as ("input", "1x3x224x224"). Each path keeps the last value of each key.
  Scope& set(std::string_view key, std::string_view value);

 private:
  friend class ScopeStack;
  explicit Scope(std::uint64_t label);

  // Until something records, a scope only keeps its name, without allocating if that is short.
  Scope* parent_;
  std::uint64_t label_ = 0;
  std::int64_t begin_ = 0;
  std::size_t size_ = 0;
  char* long_name_ = nullptr;
  char short_name_[88];
};

}  // namespace kernlap
