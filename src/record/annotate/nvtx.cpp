// NVTX's injection interface. Each copy of NVTX's headers in the process calls InitializeInjectionNvtx2, and we fill in
// its tables. What we leave out does nothing.
#include <atomic>
#include <bit>
#include <cstddef>
#include <string>

#include "record/annotate/guest.hpp"
#include "record/annotate/names.hpp"
#include "record/annotate/ranges.hpp"

namespace kernlap::annotate {
namespace {

struct NvtxAttributes {
  enum class Message : std::int32_t { narrow = 1, wide = 2, registered = 3 };  // NOLINT(performance-enum-size)
  std::uint16_t version;
  std::uint16_t size;
  std::array<std::uint32_t, 7> category_colour_and_payload;
  Message message_type;
  const void* message;
};
static_assert(offsetof(NvtxAttributes, message_type) == 32 && sizeof(NvtxAttributes) == 48);

using NvtxFunction = void (*)();

struct NvtxCallbackTables {
  std::size_t size;
  int (*get)(int module, NvtxFunction*** slots, unsigned* count);
};

/// What a push or pop returns with no tool, and so with us.
constexpr int kDepthNotTracked = -2;

constinit std::atomic<std::uint64_t> last_range_id{0};

std::string utf8_of(const wchar_t* text) {
  std::string result;
  for (; text != nullptr && *text != 0; ++text) {
    auto code = std::bit_cast<std::uint32_t>(*text);
    if (code > 0x10ffff || (code >= 0xd800 && code < 0xe000)) code = 0xfffd;
    const unsigned following = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    constexpr std::array kLeads{0x00U, 0xc0U, 0xe0U, 0xf0U};
    result += static_cast<char>(kLeads[following] | code >> (6 * following));
    for (unsigned left = following; left > 0; --left)
      result += static_cast<char>(0x80 | (code >> (6 * left - 6) & 0x3f));
  }
  return result;
}

void begin_nvtx(RangeKey key, const char* name) { begin_range(key, view_of(name)); }

void begin_nvtx(RangeKey key, const wchar_t* name) {
  quietly([&] { begin_range(key, utf8_of(name)); });
}

void begin_nvtx(RangeKey key, const NvtxAttributes* attributes) {
  if (attributes == nullptr || attributes->size < sizeof *attributes) return begin_range(key, {});
  const void* message = attributes->message;
  switch (attributes->message_type) {
    case NvtxAttributes::Message::narrow: return begin_nvtx(key, static_cast<const char*>(message));
    case NvtxAttributes::Message::wide: return begin_nvtx(key, static_cast<const wchar_t*>(message));
    case NvtxAttributes::Message::registered: return begin_range(key, view_of(static_cast<const Registered*>(message)));
    default: return begin_range(key, {});
  }
}

template <class Name>
std::uint64_t nvtx_start(const Name* name) {
  const std::uint64_t id = ++last_range_id;
  begin_nvtx({.id = id}, name);
  return id;
}

void nvtx_end(std::uint64_t id) {
  if (id != 0) end_range({.id = id});
}

template <class Name>
int nvtx_push_in(const void* domain, const Name* name) {
  begin_nvtx({.domain = domain}, name);
  return kDepthNotTracked;
}

int nvtx_pop_in(const void* domain) {
  end_range({.domain = domain});
  return kDepthNotTracked;
}

template <class Name>
int nvtx_push(const Name* name) {
  return nvtx_push_in(nullptr, name);
}

/// A domain's handle is that of its name.
template <class Character>
const Registered* nvtx_handle(const Character* text) {
  const Registered* handle = nullptr;
  quietly([&] {
    if constexpr (std::is_same_v<Character, char>) {
      handle = register_string(view_of(text));
    } else {
      handle = register_string(utf8_of(text));
    }
  });
  return handle;
}

class NvtxModule {
 public:
  NvtxModule(const NvtxCallbackTables& tables, int module) {
    if (tables.get(module, &slots_, &count_) == 0) slots_ = nullptr;
  }

  template <class Function>
  void set(unsigned slot, Function* function) const {
    // NVTX's count leaves out slot 0, which is not used.
    if (slots_ != nullptr && slot <= count_ && slots_[slot] != nullptr)
      *slots_[slot] = reinterpret_cast<NvtxFunction>(function);
  }

 private:
  NvtxFunction** slots_ = nullptr;
  unsigned count_ = 0;
};

void fill_nvtx_tables(const NvtxCallbackTables& tables) {
  const NvtxModule core(tables, 1);
  core.set(4, nvtx_start<NvtxAttributes>);
  core.set(5, nvtx_start<char>);
  core.set(6, nvtx_start<wchar_t>);
  core.set(7, nvtx_end);
  core.set(8, nvtx_push<NvtxAttributes>);
  core.set(9, nvtx_push<char>);
  core.set(10, nvtx_push<wchar_t>);
  core.set(11, +[] { return nvtx_pop_in(nullptr); });

  const NvtxModule domains(tables, 5);
  domains.set(2, +[](const void*, const NvtxAttributes* attributes) { return nvtx_start(attributes); });
  domains.set(3, +[](const void*, std::uint64_t id) { nvtx_end(id); });
  domains.set(4, nvtx_push_in<NvtxAttributes>);
  domains.set(5, nvtx_pop_in);
  domains.set(10, +[](const void*, const char* text) { return nvtx_handle(text); });
  domains.set(11, +[](const void*, const wchar_t* text) { return nvtx_handle(text); });
  domains.set(12, nvtx_handle<char>);
  domains.set(13, nvtx_handle<wchar_t>);
}

struct NvtxExtension {
  struct Segment {
    std::size_t id;
    std::size_t count;
    NvtxFunction* slots;
  };
  std::uint16_t version;
  std::uint16_t size;
  std::uint16_t module;
  std::uint16_t compatibility;
  std::size_t segment_count;
  const Segment* segments;
};

/// Its ranges share a stack with the core's, and some releases ask it whether a domain is enabled at all.
bool fill_payload_table(const NvtxExtension& extension) {
  constexpr std::uint16_t kPayloads = 2;
  if (extension.module != kPayloads || extension.segment_count == 0 || extension.segments->count < 8) return false;
  const auto set = [&](int slot, auto* function) {
    extension.segments->slots[slot] = reinterpret_cast<NvtxFunction>(function);
  };
  set(3, +[](const void* domain) { return nvtx_push_in(domain, ""); });
  set(4, nvtx_pop_in);
  set(5, +[] { return nvtx_start(""); });
  set(6, +[](const void*, std::uint64_t id) { nvtx_end(id); });
  set(7, +[] { return std::uint8_t{1}; });
  return true;
}

}  // namespace
}  // namespace kernlap::annotate

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" [[gnu::visibility("default")]] int InitializeInjectionNvtxExtension(const void* extension) {
  using namespace kernlap::annotate;
  return start_if_wanted("nvtx") && fill_payload_table(*static_cast<const NvtxExtension*>(extension)) ? 1 : 0;
}

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" [[gnu::visibility("default")]] int InitializeInjectionNvtx2(const void* (*export_table)(std::uint32_t)) {
  using namespace kernlap::annotate;
  constexpr std::uint32_t kCallbackTables = 1;
  const auto* tables = static_cast<const NvtxCallbackTables*>(export_table(kCallbackTables));
  if (tables == nullptr || tables->size < sizeof *tables || !start_if_wanted("nvtx")) return 0;
  fill_nvtx_tables(*tables);
  return 1;
}
