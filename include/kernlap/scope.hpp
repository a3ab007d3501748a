#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

#include "kernlap/api.h"

namespace kernlap {

class Scope;

namespace detail {
class ScopeStack;
[[gnu::tls_model("initial-exec")]] extern KERNLAP_API constinit thread_local Scope* innermost_scope;
extern KERNLAP_API const int* const recorder_count;
}  // namespace detail

/// Names a layer for as long as it lives. Commands enqueued and scheduler work started on this thread meanwhile belong
/// to it, whenever they run. Scopes nest into paths such as "block1/conv".
///
/// A scope belongs to the thread that made it, and scopes end in the reverse order of their making, as locals do.
/// Every distinct path is remembered for good, so do not put a counter in a name.
class KERNLAP_API Scope {
 public:
  /// Copies `name`.
  [[nodiscard]] explicit Scope(std::string_view name) : parent_(detail::innermost_scope), state_(name.size()) {
    if (name.size() > sizeof name_ || __atomic_load_n(detail::recorder_count, __ATOMIC_RELAXED) > 0) {
      begin(name);
    } else {
      keep(name);
    }
    detail::innermost_scope = this;
  }
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;
  ~Scope() {
    detail::innermost_scope = parent_;
    if (state_ == kTimed) end();
  }

  /// Notes a fact about the layer, such as ("input", "1x3x224x224"). Each path keeps the last value of each key.
  Scope& set(std::string_view key, std::string_view value);

 private:
  friend class detail::ScopeStack;
  static constexpr std::size_t kLabelled = 1000;
  static constexpr std::size_t kTimed = 1001;

  explicit Scope(std::uint64_t label);
  void begin(std::string_view name);
  void end() noexcept;

  /// Copies in words, of which the last may overlap the one before. A call of memcpy would cost more than all the rest.
  template <std::size_t Word = 16>
  void keep(std::string_view name) {
    if (name.size() >= Word) {
      for (std::size_t at = 0; at + Word < name.size(); at += Word) std::memcpy(name_ + at, name.data() + at, Word);
      std::memcpy(name_ + name.size() - Word, name.data() + name.size() - Word, Word);
    } else if constexpr (Word > 1) {
      keep<Word / 2>(name);
    }
  }

  // Until something needs its label, a scope only keeps its name, and `state_` is the name's size.
  Scope* parent_;
  std::size_t state_;
  std::uint64_t label_;  ///< With kLabelled or kTimed.
  std::int64_t begin_;   ///< With kTimed.
  char name_[96];
};

// Programs have its layout and constants compiled in, so those must stay as they are.
static_assert(sizeof(Scope) == 128);

}  // namespace kernlap
