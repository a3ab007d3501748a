#include "kernlap/scope.hpp"

#include "base/clock.hpp"
#include "record/capture/library_interface.hpp"
#include "runtime/scope/scope_stack.hpp"

namespace kernlap {

[[gnu::tls_model("initial-exec")]] constinit thread_local Scope* detail::innermost_scope = nullptr;
const int* const detail::recorder_count = &kernlap_capture_demand;

Scope::Scope(std::uint64_t label)
    : parent_(detail::innermost_scope),
      state_(kLabelled),
      label_(label),
      begin_(capture::is_recording() ? host_now() : 0) {
  detail::innermost_scope = this;
}

void Scope::begin(std::string_view name) {
  label_ = kernlap_capture_label(ScopeStack::current(), name.data(), name.size());
  state_ = capture::is_recording() ? kTimed : kLabelled;
  begin_ = host_now();
}

void Scope::end() noexcept { kernlap_capture_span(label_, begin_, host_now()); }

Scope& Scope::set(std::string_view key, std::string_view value) {
  kernlap_capture_label_fact(ScopeStack::label_of(this), key.data(), key.size(), value.data(), value.size());
  return *this;
}

std::uint64_t ScopeStack::current() noexcept {
  Scope* scope = detail::innermost_scope;
  const std::uint64_t label = label_of(scope);
  return kernlap_capture_younger({label, scope != nullptr ? scope->begin_ : 0});
}

Scope ScopeStack::untimed(std::string_view name) {
  return resume(kernlap_capture_label(current(), name.data(), name.size()));
}

std::uint64_t ScopeStack::label_of(Scope* scope) noexcept {
  if (scope == nullptr) return 0;
  if (scope->state_ < Scope::kLabelled) {
    scope->label_ = kernlap_capture_label(label_of(scope->parent_), scope->name_, scope->state_);
    scope->state_ = Scope::kLabelled;
    scope->begin_ = 0;
  }
  return scope->label_;
}

}  // namespace kernlap
