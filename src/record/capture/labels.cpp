#include "record/capture/labels.hpp"

#include <map>

#include "record/capture/recorder.hpp"

namespace kernlap::capture {
namespace {

/// Compares keys with a string to keys with a view, so that a lookup allocates nothing.
struct ByIdAndText {
  using is_transparent = void;  // NOLINT(readability-identifier-naming)
  bool operator()(std::pair<trace::Id, std::string_view> a, std::pair<trace::Id, std::string_view> b) const {
    return a < b;
  }
};

struct Labels {
  std::mutex mutex;
  std::map<std::pair<trace::Id, std::string>, trace::Id, ByIdAndText> ids;
  std::map<std::pair<trace::Id, std::string>, std::string, ByIdAndText> facts;
};

// It goes on counting after a fork, so that a scope which was open then cannot take on another's name.
constinit std::atomic<trace::Id> last_label{0};
constinit std::atomic<trace::Id (*)() noexcept> scope_source{nullptr};
constinit std::atomic<KernlapRange (*)() noexcept> annotation_source{nullptr};
constinit std::atomic<trace::Id> last_task{trace::Task::kFirstAnnotated};

}  // namespace

trace::Id current_scope() {
  const auto source = scope_source.load();
  return source != nullptr ? source() : kernlap_capture_younger({});
}

void define_labels(Definitions& definitions) {
  auto& labels = process_local<Labels>();
  const std::lock_guard lock(labels.mutex);
  for (const auto& [key, id] : labels.ids) definitions.push_back(encoded(0, trace::Label{id, key.first, key.second}));
}

}  // namespace kernlap::capture

using namespace kernlap;
using namespace kernlap::capture;

void kernlap_capture_start(std::uint64_t (*source)() noexcept) noexcept {
  if (source != nullptr) scope_source = source;
  guarded(start_recorder);
}

void kernlap_capture_annotate(KernlapRange (*innermost)() noexcept) noexcept { annotation_source = innermost; }

std::uint64_t kernlap_capture_younger(KernlapRange scope) noexcept {
  const auto source = annotation_source.load();
  const KernlapRange annotation = source != nullptr ? source() : KernlapRange{};
  return annotation.begin > scope.begin ? annotation.label : scope.label;
}

std::uint64_t kernlap_capture_scope() noexcept { return current_scope(); }

std::uint64_t kernlap_capture_task_id() noexcept { return ++last_task; }

void kernlap_capture_warn(const char* text, std::size_t size) noexcept {
  emit(host_now(), trace::Warning{{text, size}});
}

std::uint64_t kernlap_capture_label(std::uint64_t parent, const char* name, std::size_t size) noexcept {
  trace::Id id = 0;
  guarded([&] {
    auto& labels = process_local<Labels>();
    const std::pair key(parent, std::string_view(name, size));
    const std::lock_guard lock(labels.mutex);
    auto entry = labels.ids.find(key);
    if (entry == labels.ids.end()) {
      entry = labels.ids.emplace(key, ++last_label).first;
      emit(host_now(), trace::Label{entry->second, parent, key.second});
    }
    id = entry->second;
  });
  return id;
}

void kernlap_capture_label_fact(std::uint64_t label, const char* key, std::size_t key_size, const char* value,
                                std::size_t value_size) noexcept {
  guarded([&] {
    auto& labels = process_local<Labels>();
    trace::LabelFact fact{label, {key, key_size}, {value, value_size}};
    const std::lock_guard lock(labels.mutex);
    const auto known = labels.facts.find(std::pair(label, fact.key));
    if (known != labels.facts.end() && known->second == fact.value) return;
    labels.facts[{label, std::string(fact.key)}] = fact.value;
    emit(host_now(), fact);
  });
}

void kernlap_capture_facts(KernlapListener listener, void* data) noexcept {
  guarded([&] {
    auto& labels = process_local<Labels>();
    const std::lock_guard lock(labels.mutex);
    for (const auto& [key, value] : labels.facts) {
      const std::vector<std::byte> record = encoded(0, trace::LabelFact{key.first, key.second, value});
      listener(record.data(), record.size(), data);
    }
  });
}

void kernlap_capture_span(std::uint64_t label, std::int64_t begin, std::int64_t end) noexcept {
  emit(begin, trace::Span{label, static_cast<trace::Unsigned>(end - begin)});
}

void kernlap_capture_range_start(std::uint64_t label, std::int64_t begin) noexcept {
  emit(begin, trace::RangeStart{label});
}

void kernlap_capture_task(const KernlapTask* task) noexcept {
  emit(task->begin, trace::Task{task->id, static_cast<trace::Unsigned>(task->end - task->begin), task->scope,
                                task->name, task->piece});
}
