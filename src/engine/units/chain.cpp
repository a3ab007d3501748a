#include "engine/units/chain.hpp"

#include <sstream>

#include "engine/kernels/shapes.hpp"
#include "engine/units/ptx.hpp"

namespace kernlap::ops {
namespace {

constexpr std::string_view kChainSource =
#include "chain.cl.inc"
    ;

constexpr std::string_view kAwaitMark = "//AWAIT";
/// One work-item polls the count of the link before. It gives up after more than ten seconds, which only a faulty
/// device takes, and the launch then fails.
constexpr std::string_view kAwait = R"({
.reg .pred is_over, gives_up; .reg .u32 polls; .reg .u64 finished;
mov.u32 polls, %tid.x; setp.ne.u32 is_over, polls, 0; setp.eq.or.u64 is_over, link_awaited, 0, is_over;
@is_over bra polled;
poll: ld.acquire.gpu.global.u64 finished, [link_counter];
add.u32 polls, polls, 1; setp.eq.u32 gives_up, polls, 0x2000000; @gives_up trap;
setp.ge.u64 is_over, finished, link_awaited; @!is_over bra poll;
polled: bar.sync 0;
}
)";

bool has(std::string_view text, std::string_view part) { return text.find(part) != std::string::npos; }

/// A kernel's statements, as they stand inside a chain.
class Body {
 public:
  Body(const std::string& binary, std::size_t number) {
    const std::size_t begin = place_of(binary, "\n{\n", place_of(binary, ".entry"));
    text_ = binary.substr(begin + 2, binary.rfind("\n}", binary.find("\n.metadata_section")) - begin - 1);
    share_local_memory();
    read_arguments();
    replace_each(text_, "%ctaid.x", "link_group");
    replace_each(text_, "%ntid.x", "link_group_size");
    replace_each(text_, "\tret;", "\tbra link_done;");
    replace_each(text_, "$L__", fmt::format("$L{}_", number));
    // Without a mark, a kernel gets even its arguments after the wait, so that no assembler can move a load up.
    text_.insert(has(text_, kAwaitMark) ? text_.find(kAwaitMark) : 0, kAwait);
  }

  const std::string& text() const { return text_; }
  std::int64_t local_bytes() const { return local_bytes_; }

 private:
  /// Turns each `.shared .align A .TYPE NAME[COUNT];` into a place in link_space.
  void share_local_memory() {
    for (std::size_t at = 0; (at = text_.find(".shared .align", at)) != std::string::npos;) {
      const std::size_t size = place_of(text_, ";", at) + 1 - at;
      std::istringstream words(text_.substr(at, size - 1));
      std::string type;
      std::string name;
      std::int64_t alignment = 1;
      words >> type >> type >> alignment >> type >> name;
      const std::size_t bracket = name.find('[');
      const std::int64_t count = bracket != std::string::npos ? std::stol(name.substr(bracket + 1)) : 1;
      const std::int64_t start = round_up(local_bytes_, alignment);
      local_bytes_ = start + count * std::stol(type.substr(2)) / 8;
      text_.erase(at, size);
      for (const char after : {';', ']', '+'})
        replace_each(text_, name.substr(0, bracket) + after, fmt::format("link_space+{}{}", start, after));
    }
  }

  /// Turns each `ld.param.TYPE TARGET, [NAME_param_N];` into a load from link_arguments.
  void read_arguments() {
    constexpr std::string_view kLoad = "ld.param";
    for (std::size_t at = 0; (at = text_.find(kLoad, at)) != std::string::npos; ++at) {
      const std::size_t open = place_of(text_, "[", at) + 1;
      const std::string name = text_.substr(open, place_of(text_, "]", open) - open);
      if (!has(name, "_param_")) continue;
      text_.replace(open, name.size(),
                    fmt::format("link_arguments+{}", 8 * std::stoi(name.substr(name.rfind('_') + 1))));
      text_.replace(at, kLoad.size(), "ld.shared");
    }
  }

  std::string text_;
  std::int64_t local_bytes_ = 0;
};

}  // namespace

std::string chain_source() {
  Shape slots = first_axes(kChainSlots);
  slots.erase(slots.begin());
  return fmt::format("#define GROUP_SIZE {}\n#define MOST_AHEAD {}\n#define SLOTS global char* slot{}\n{}",
                     Link::kGroupSize, Link::kMostAhead, fmt::join(slots, ", global char* slot"), kChainSource);
}

bool can_be_linked(const std::string& binary) {
  const std::int64_t most_bytes = has(binary, kHopperTarget) ? 108 << 10 : 44 << 10;
  const std::size_t entry = binary.find(".entry");
  // Functions and tables are declared at the start of a line. Of the driver's registers, only the offsets stay right.
  return entry != std::string::npos &&
         std::ranges::none_of(
             std::array{"\n.func", "\n.extern", "\n.const", "\n.global", "\n.shared", "%nctaid", "%envreg6"},
             [&](const char* part) { return has(binary, part); }) &&
         Body(binary, 0).local_bytes() <= most_bytes;
}

std::string link_chain(std::string chain, const std::vector<std::string>& kernels) {
  std::string bodies;
  std::int64_t local_bytes = 16;
  for (std::size_t number = 0; number < kernels.size(); ++number) {
    const Body body(kernels[number], number);
    local_bytes = std::max(local_bytes, body.local_bytes());
    bodies += fmt::format(
        "setp.ne.u32 link_skips, link_kernel, {0};\n@link_skips bra.uni link_after{0};\n{{{1}}}\nlink_after{0}:\n",
        number, body.text());
  }
  const bool is_for_hopper =
      std::ranges::any_of(kernels, [](const std::string& text) { return has(text, kHopperTarget); });
  if (is_for_hopper) target_hopper(chain);
  return chain.insert(place_of(chain, "//KERNELS"),
                      fmt::format(".reg .pred link_skips;\n.shared .align {} .b8 link_space[{}];\n{}link_done:\n",
                                  is_for_hopper ? 1024 : 128, local_bytes, bodies));
}

}  // namespace kernlap::ops
