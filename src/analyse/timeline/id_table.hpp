#pragma once

#include <array>
#include <unordered_map>

#include "analyse/timeline/timeline.hpp"

namespace kernlap::timeline {

/// Maps a trace's ids to positions. Ids mostly come in runs, so they are kept in pages: nearly as small and fast as an
/// array, and safe against a damaged file's huge ones.
class IdTable {
 public:
  IdTable() = default;
  IdTable(const IdTable& other) : pages_(other.pages_) {}
  IdTable& operator=(IdTable other) {
    pages_.swap(other.pages_);
    page_ = nullptr;
    return *this;
  }

  /// kNone until it is assigned.
  Index& operator[](trace::Id id) {
    if (page_ == nullptr || page_number_ != id / kPageSize) {
      page_number_ = id / kPageSize;
      const auto [entry, is_new] = pages_.try_emplace(page_number_);
      page_ = &entry->second;
      if (is_new) page_->fill(kNone);
    }
    return (*page_)[id % kPageSize];
  }

  /// The position in `list` of the item with this id. A new one is added with default values, to be filled in when
  /// its definition is read: that may be in another thread's later chunk.
  template <class Item>
  Index place(trace::Id id, std::vector<Item>& list) {
    Index& index = (*this)[id];
    if (index == kNone) {
      index = static_cast<Index>(list.size());
      list.emplace_back();
    }
    return index;
  }

 private:
  static constexpr std::size_t kPageSize = 64;
  using Page = std::array<Index, kPageSize>;

  std::unordered_map<trace::Id, Page> pages_;
  Page* page_ = nullptr;
  trace::Id page_number_ = 0;
};

}  // namespace kernlap::timeline
