#include "kernlap/scope.hpp"

#include "base/clock.hpp"
#include "capture/library_interface.hpp"
#include "scope/scope_stack.hpp"

namespace kernlap {
namespace {

[[gnu::tls_model("initial-exec")]] constinit thread_local Scope* innermost = nullptr;

/// The size of a scope that stands for a label from elsewhere, and has no name of its own.
constexpr std::size_t kResumed = ~std::size_t{0};

}  // namespace

Scope::Scope(std::string_view name) : parent_(innermost), size_(name.size()) {
  if (size_ > sizeof short_name_) [[unlikely]] {
    long_name_ = new char[size_];
  }
  name.copy(long_name_ != nullptr ? long_name_ : short_name_, size_);
  innermost = this;
  if (capture::is_recording()) [[unlikely]] {
    begin_ = host_now();
  }
}

Scope::Scope(std::uint64_t label) : parent_(innermost), label_(label), size_(kResumed) { innermost = this; }

Scope::~Scope() {
  if (begin_ != 0) [[unlikely]] {
    const Nanoseconds end = host_now();
    kernlap_capture_span(ScopeStack::label_of(this), begin_, end);
  }
  innermost = parent_;
  delete[] long_name_;
}

Scope& Scope::set(std::string_view key, std::string_view value) {
  kernlap_capture_label_fact(ScopeStack::label_of(this), key.data(), key.size(), value.data(), value.size());
  return *this;
}

std::uint64_t ScopeStack::current() noexcept { return label_of(innermost); }

std::uint64_t ScopeStack::label_of(Scope* scope) noexcept {
  if (scope == nullptr) return 0;
  if (scope->label_ == 0 && scope->size_ != kResumed) {
    const char* name = scope->long_name_ != nullptr ? scope->long_name_ : scope->short_name_;
    scope->label_ = kernlap_capture_label(label_of(scope->parent_), name, scope->size_);
  }
  return scope->label_;
}

}  // namespace kernlap
