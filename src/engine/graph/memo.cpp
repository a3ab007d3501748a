#include "engine/graph/memo.hpp"

#include <fmt/format.h>

#include "engine/graph/tensor_owner.hpp"

namespace kernlap::graph {

std::shared_ptr<const void> Memo::find(std::string key, const std::vector<Tensor>& sources,
                                       const std::function<std::shared_ptr<const void>()>& make) {
  // Small tensors are often made afresh for each plan, so they are known by their contents.
  constexpr std::size_t kMostBytesCompared = 512;
  for (const Tensor& source : sources) {
    const std::string_view bytes(reinterpret_cast<const char*>(source.bytes().data()), source.bytes().size());
    key += fmt::format("\n{} ", source.type().text());
    key += bytes.size() <= kMostBytesCompared ? std::string(bytes) : fmt::format("{}", fmt::ptr(bytes.data()));
  }
  std::unique_lock lock(mutex_);
  if (auto known = entries_[key].lock()) return known;
  lock.unlock();
  std::shared_ptr<const void> made = make();
  for (const Tensor& source : sources) release_if_mapped(source);
  lock.lock();
  if (auto known = entries_[key].lock()) return known;
  entries_[key] = made;
  if (entries_.size() > 2 * size_when_swept_) {
    std::erase_if(entries_, [](const auto& entry) { return entry.second.expired(); });
    size_when_swept_ = entries_.size();
  }
  return made;
}

}  // namespace kernlap::graph
