// NVTX's injection interface. Each copy of NVTX's headers in the process calls InitializeInjectionNvtx2, and we fill in
// its tables. What we leave out does nothing.
#include <atomic>
#include <bit>
#include <cstddef>
#include <optional>
#include <string>

#include "record/annotate/guest.hpp"
#include "record/annotate/hidden_symbol.hpp"
#include "record/annotate/names.hpp"
#include "record/annotate/nvtx_abi.hpp"
#include "record/annotate/ranges.hpp"

namespace kernlap::annotate {
namespace {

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
  const NvtxModule core(tables, NvtxCore::kModule);
  core.set(NvtxCore::kStartEx, nvtx_start<NvtxAttributes>);
  core.set(NvtxCore::kStartA, nvtx_start<char>);
  core.set(NvtxCore::kStartW, nvtx_start<wchar_t>);
  core.set(NvtxCore::kEnd, nvtx_end);
  core.set(NvtxCore::kPushEx, nvtx_push<NvtxAttributes>);
  core.set(NvtxCore::kPushA, nvtx_push<char>);
  core.set(NvtxCore::kPushW, nvtx_push<wchar_t>);
  core.set(NvtxCore::kPop, +[] { return nvtx_pop_in(nullptr); });

  const NvtxModule domains(tables, NvtxDomains::kModule);
  domains.set(
      NvtxDomains::kStartEx, +[](const void*, const NvtxAttributes* attributes) { return nvtx_start(attributes); });
  domains.set(NvtxDomains::kEnd, +[](const void*, std::uint64_t id) { nvtx_end(id); });
  domains.set(NvtxDomains::kPushEx, nvtx_push_in<NvtxAttributes>);
  domains.set(NvtxDomains::kPop, nvtx_pop_in);
  domains.set(NvtxDomains::kRegisterA, +[](const void*, const char* text) { return nvtx_handle(text); });
  domains.set(NvtxDomains::kRegisterW, +[](const void*, const wchar_t* text) { return nvtx_handle(text); });
  domains.set(NvtxDomains::kCreateA, nvtx_handle<char>);
  domains.set(NvtxDomains::kCreateW, nvtx_handle<wchar_t>);
}

/// Its ranges share a stack with the core's, and some releases ask it whether a domain is enabled at all.
bool fill_payload_table(const NvtxExtension& extension) {
  if (extension.module != NvtxPayloads::kModule || extension.segment_count == 0 ||
      extension.segments->count <= NvtxPayloads::kIsEnabled)
    return false;
  const auto set = [&](int slot, auto* function) {
    extension.segments->slots[slot] = reinterpret_cast<NvtxFunction>(function);
  };
  set(NvtxPayloads::kPush, +[](const void* domain) { return nvtx_push_in(domain, ""); });
  set(NvtxPayloads::kPop, nvtx_pop_in);
  set(NvtxPayloads::kStart, +[] { return nvtx_start(""); });
  set(NvtxPayloads::kEnd, +[](const void*, std::uint64_t id) { nvtx_end(id); });
  set(NvtxPayloads::kIsEnabled, +[] { return std::uint8_t{1}; });
  return true;
}

/// NVTX prefers the tool in NVTX_INJECTION64_PATH, which is us, to one that the program has linked in and named in
/// `variable`. This starts that tool, if there is one, and gives its answer.
template <class Argument>
std::optional<int> defer_to_own_tool(const void* inside_caller, const char* variable, Argument argument) {
  const auto own = reinterpret_cast<int (*)(Argument)>(read_hidden_pointer(inside_caller, variable));
  if (own == nullptr) return std::nullopt;
  if (start_if_wanted("nvtx")) quietly([] { warn(Problem::own_nvtx_tool); });
  return own(argument);
}

}  // namespace
}  // namespace kernlap::annotate

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" [[gnu::visibility("default")]] int InitializeInjectionNvtxExtension(const void* extension) {
  using namespace kernlap::annotate;
  const void* caller = __builtin_return_address(0);
  if (const auto answer = defer_to_own_tool(caller, "InitializeInjectionNvtxExtension_fnptr", extension))
    return *answer;
  return start_if_wanted("nvtx") && fill_payload_table(*static_cast<const NvtxExtension*>(extension)) ? 1 : 0;
}

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" [[gnu::visibility("default")]] int InitializeInjectionNvtx2(const void* (*export_table)(std::uint32_t)) {
  using namespace kernlap::annotate;
  const auto* caller = reinterpret_cast<const void*>(export_table);
  if (const auto answer = defer_to_own_tool(caller, "InitializeInjectionNvtx2_fnptr", export_table)) return *answer;
  const auto* tables = static_cast<const NvtxCallbackTables*>(export_table(kNvtxCallbackTables));
  if (tables == nullptr || tables->size < sizeof *tables || !start_if_wanted("nvtx")) return 0;
  fill_nvtx_tables(*tables);
  return 1;
}
