// Tensors whose owner is more than their bytes. Its deleter's type says what it is.
#pragma once

#include "base/mapped_file.hpp"
#include "kernlap/tensor.hpp"

struct kernlap::detail::TensorOwner {
  template <class Held>
  struct Holder {
    std::shared_ptr<const Held> held;

    void operator()(const void* /*unused*/) { held.reset(); }
  };

  template <class Held>
  static Tensor make(TensorType type, std::span<const std::byte> bytes, std::shared_ptr<const Held> held) {
    return Tensor::sharing(std::move(type), bytes, std::shared_ptr<const void>(nullptr, Holder<Held>{std::move(held)}));
  }

  /// Null unless the tensor was made with one of those.
  template <class Held>
  static const Held* find(const Tensor& tensor) {
    const auto* holder = std::get_deleter<Holder<Held>>(tensor.owner_);
    return holder != nullptr ? holder->held.get() : nullptr;
  }
};

namespace kernlap::graph {

/// If a tensor lies in a mapped file, takes it out of the process's memory until it is next read.
inline void release_if_mapped(const Tensor& tensor) {
  if (const auto* file = detail::TensorOwner::find<MappedFile>(tensor))
    file->release({reinterpret_cast<const char*>(tensor.bytes().data()), tensor.bytes().size()});
}

}  // namespace kernlap::graph
