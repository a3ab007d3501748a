#pragma once

#include "kernlap/scope.hpp"

namespace kernlap {

/// The calling thread's scopes, for the parts of the library that carry them to other threads.
class detail::ScopeStack {
 public:
  /// The recorder's label for the innermost scope's path, be it an annotation's; 0 outside any.
  static std::uint64_t current() noexcept;

  /// While the result lives, the thread is in the scope with this label, whatever it was in before.
  static Scope resume(std::uint64_t label) { return Scope(label); }

  /// A scope inside the current one that leaves no span, for noting facts.
  static Scope untimed(std::string_view name);

  static std::uint64_t label_of(Scope* scope) noexcept;
};

using detail::ScopeStack;

}  // namespace kernlap
