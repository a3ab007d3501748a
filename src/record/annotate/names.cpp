#include "record/annotate/names.hpp"

#include <deque>
#include <map>
#include <mutex>
#include <unordered_map>

#include "record/annotate/guest.hpp"
#include "record/capture/library_interface.hpp"
#include "record/capture/process_local.hpp"

namespace kernlap::annotate {
namespace {

constexpr std::size_t kLongestName = 16384;
constexpr std::size_t kBudget = std::size_t{32} << 20;
constexpr std::string_view kTooManyNames = "(too many names)";

using PathKey = std::pair<std::uint64_t, std::string_view>;

struct PathHash {
  std::size_t operator()(const PathKey& key) const {
    return std::hash<std::string_view>()(key.second) + key.first * 0x9e3779b97f4a7c15;
  }
};

/// "step #" for "step 12".
std::string without_numbers(std::string_view name) {
  std::string stem;
  bool in_number = false;
  for (const char c : name) {
    const bool is_digit = c >= '0' && c <= '9';
    if (!is_digit || !in_number) stem += is_digit ? '#' : c;
    in_number = is_digit;
  }
  return stem;
}

class Paths {
 public:
  const Path& find(std::uint64_t parent, std::string_view name) {
    const std::lock_guard lock(mutex_);
    if (const auto known = index_.find({parent, name}); known != index_.end()) return *known->second;
    const std::string stem = without_numbers(name);
    // Only siblings count, so that "step 1234/conv1" loses the number of its step and keeps that of its layer.
    const std::size_t family = PathHash()({parent, stem});
    const auto siblings = family_sizes_.find(family);
    if (siblings != family_sizes_.end() && siblings->second >= (spent_ < kBudget / 2 ? 1000U : 100U)) {
      warn(Problem::counter, name);
      return find_or_add(parent, stem);
    }
    if (spent_ < kBudget && stem != name) ++family_sizes_[family];
    return find_or_add(parent, name);
  }

 private:
  const Path& find_or_add(std::uint64_t parent, std::string_view name) {
    if (const auto known = index_.find({parent, name}); known != index_.end()) return *known->second;
    if (spent_ >= kBudget && PathKey(parent, name) != PathKey(0, kTooManyNames)) {
      warn(Problem::too_many, name);
      return find_or_add(0, kTooManyNames);
    }
    spent_ += 300 + 3 * name.size();  // With the recorder's two copies.
    const Path& path =
        paths_.emplace_back(Path{kernlap_capture_label(parent, name.data(), name.size()), parent, std::string(name)});
    index_.emplace(PathKey(parent, path.name), &path);
    return path;
  }

  std::mutex mutex_;
  std::deque<Path> paths_;
  std::unordered_map<PathKey, const Path*, PathHash> index_;
  std::unordered_map<std::size_t, unsigned> family_sizes_;
  std::size_t spent_ = 0;
};

struct Strings {
  std::mutex mutex;
  std::map<std::string, Registered, std::less<>> handles;
  std::size_t spent = 0;
};

}  // namespace

const Path& PathCache::find(std::uint64_t parent, std::string_view name) {
  name = name.empty() ? "(unnamed)" : name.substr(0, kLongestName);
  const Path*& path = recent_[PathHash()({parent, name}) % recent_.size()];
  if (path == nullptr || path->parent != parent || path->name != name)
    path = &capture::process_local<Paths>().find(parent, name);
  return *path;
}

const Registered* register_string(std::string_view text) {
  text = text.substr(0, kLongestName);
  auto& strings = capture::process_local<Strings>();
  const std::lock_guard lock(strings.mutex);
  if (const auto known = strings.handles.find(text); known != strings.handles.end()) return &known->second;
  std::string kept = strings.spent < kBudget / 2 ? std::string(text) : without_numbers(text);
  if (strings.spent >= kBudget && !strings.handles.contains(kept)) kept = kTooManyNames;
  if (kept != text) warn(kept == kTooManyNames ? Problem::too_many : Problem::counter, text);
  const auto [entry, is_new] = strings.handles.try_emplace(std::move(kept));
  if (is_new) {
    entry->second.text = entry->first.c_str();
    strings.spent += 150 + entry->first.size();
  }
  return &entry->second;
}

}  // namespace kernlap::annotate
