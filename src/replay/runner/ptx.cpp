#include "replay/runner/ptx.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "replay/job/sources.hpp"

namespace kernlap::replay {
namespace {

constexpr std::string_view kSlotsMark = "KERNLAP_SET_BYTES";

/// Around each probe. The warp's lowest active lane is the one that adds to the counters.
constexpr std::string_view kProbe = R"({{
.reg .b32 %kl_active, %kl_below, %kl_same, %kl_n; .reg .b64 %kl_at, %kl_set, %kl_add; .reg .pred %kl_first, %kl_p;
activemask.b32 %kl_active; mov.u32 %kl_below, %lanemask_lt;
and.b32 %kl_n, %kl_active, %kl_below; setp.eq.u32 %kl_first, %kl_n, 0;
mov.u32 %kl_n, %smid; and.b32 %kl_n, %kl_n, {last_copy}; mov.u64 %kl_set, kernlap_counters;
mad.wide.u32 %kl_set, %kl_n, KERNLAP_SET_BYTES, %kl_set;
{body}}}
)";

/// Leaves in %kl_n how many different values of %kl_at the active lanes have.
constexpr std::string_view kCountDistinct = R"(match.any.sync.b64 %kl_same, %kl_at, %kl_active;
and.b32 %kl_same, %kl_same, %kl_below; setp.eq.u32 %kl_p, %kl_same, 0;
vote.sync.ballot.b32 %kl_n, %kl_p, %kl_active; popc.b32 %kl_n, %kl_n;
)";

constexpr std::string_view kReader = R"(
.entry {}(.param .u64 .ptr .global .align 8 kernlap_target) {{
.reg .b32 %r<4>; .reg .b64 %rd<4>;
mov.u32 %r0, %ctaid.x; mov.u32 %r1, %ntid.x; mov.u32 %r2, %tid.x; mad.lo.u32 %r3, %r0, %r1, %r2;
ld.param.u64 %rd0, [kernlap_target]; mov.u64 %rd1, kernlap_counters;
mad.wide.u32 %rd0, %r3, 8, %rd0; mad.wide.u32 %rd1, %r3, 8, %rd1;
ld.global.u64 %rd2, [%rd1]; st.global.u64 [%rd0], %rd2;
ret;
}}
)";

/// `amount` is a number, or %kl_n.
std::string add_to(std::size_t slot, std::string_view amount) {
  return fmt::format("{} %kl_add, {}; @%kl_first red.global.add.u64 [%kl_set+{}], %kl_add;\n",
                     amount.starts_with('%') ? "cvt.u64.u32" : "mov.u64", amount, 8 * slot);
}

bool has_part(std::string_view opcode, std::string_view part) {
  return fmt::format(".{}.", opcode).find(fmt::format(".{}.", part)) != std::string::npos;
}

bool is_one_of(std::string_view opcode, std::initializer_list<std::string_view> operations) {
  return std::ranges::count(operations, opcode.substr(0, opcode.find('.'))) > 0;
}

bool is_access(std::string_view opcode, std::string_view space) {
  return is_one_of(opcode, {"ld", "ldu", "st", "atom", "red"}) && has_part(opcode, space);
}

std::size_t bytes_moved_by(std::string_view opcode) {
  const std::size_t bits = std::strtoul(std::string(opcode.substr(opcode.rfind('.') + 2)).c_str(), nullptr, 10);
  return std::max<std::size_t>(bits / 8, 1) * (has_part(opcode, "v8")   ? 8
                                               : has_part(opcode, "v4") ? 4
                                               : has_part(opcode, "v2") ? 2
                                                                        : 1);
}

/// `address` is such as "%rd4+-16" or "table+8".
std::string count_access(std::string_view address, std::size_t bytes, std::size_t slot) {
  const std::size_t plus = address.find('+');
  return fmt::format(
      "mov.u64 %kl_at, {}; add.s64 %kl_at, %kl_at, {};\n{}{}mad.lo.u32 %kl_n, %kl_n, {}, 31; shr.u32 %kl_n, %kl_n, "
      "5;\n{}"
      "shr.u64 %kl_at, %kl_at, 5;\n{}{}",
      address.substr(0, plus), plus != std::string_view::npos ? address.substr(plus + 1) : "0", add_to(slot, "1"),
      kCountDistinct, bytes, add_to(slot + 2, "%kl_n"), kCountDistinct, add_to(slot + 1, "%kl_n"));
}

std::string count_split(std::string_view condition, std::size_t slot) {
  return fmt::format("vote.sync.uni.pred %kl_p, {}, %kl_active; selp.u32 %kl_n, 0, 1, %kl_p;\n{}", condition,
                     add_to(slot, "%kl_n"));
}

bool is_label(std::string_view line) {
  const std::size_t end = line.find_first_of(":.;[,");
  return end != std::string_view::npos && line[end] == ':';
}

}  // namespace

CountingPtx::CountingPtx(std::string_view ptx) {
  std::ptrdiff_t depth = 0;
  bool is_inside_statement = false;
  std::size_t declarations_end = 0;
  for (const std::string_view whole : lines_of(ptx.substr(0, ptx.find('\0')))) {
    std::string line(whole.substr(0, whole.starts_with("\t.file") ? std::string_view::npos : whole.find("//")));
    line.erase(0, line.find_first_not_of(" \t"));
    const bool begins_instruction =
        !line.empty() && (line[0] == '@' || std::islower(static_cast<unsigned char>(line[0])) != 0);
    if (line.starts_with('.')) {
      read_directive(line);
    } else if (depth == 0 || is_label(line)) {
      block_ = 0;
      if (depth == 0) place_ = {};  // The functions of NVIDIA's library have no lines.
    } else if (begins_instruction && !std::exchange(is_inside_statement, true)) {
      text_ += probes_before(line);
    }
    if (line.find(';') != std::string::npos) is_inside_statement = false;
    if (!line.starts_with(".file")) depth += std::ranges::count(line, '{') - std::ranges::count(line, '}');
    (text_ += whole) += '\n';
    if (line.starts_with(".address_size")) declarations_end = text_.size();
  }
  text_.insert(declarations_end, fmt::format(".global .align 8 .u64 kernlap_counters[{}];\n", counter_count()) +
                                     fmt::format(kReader, kCounterReader));
  std::string size = std::to_string(8 * slots_);
  size.resize(kSlotsMark.size(), ' ');
  for (std::size_t at = 0; (at = text_.find(kSlotsMark, at)) != std::string::npos;)
    text_.replace(at, size.size(), size);
}

void CountingPtx::read_directive(const std::string& line) {
  std::istringstream words(line);
  std::string directive;
  Place place;
  words >> directive >> place.first;
  if (directive == ".loc" && words >> place.second && place.second != 0) place_ = place;
  if (directive != ".file") return;
  const std::string path = line.substr(0, line.rfind('"'));
  files_[place.first] = path.substr(path.find_last_of("/\"") + 1);
}

std::string CountingPtx::probes_before(const std::string& line) {
  const auto probe = [](const std::string& body) {
    return fmt::format(kProbe, fmt::arg("last_copy", kCopies - 1), fmt::arg("body", body));
  };
  std::istringstream words(line.substr(0, line.find(';')));
  std::string guard;
  std::string opcode;
  if (line[0] == '@') words >> guard;
  words >> opcode;
  const std::string condition = guard.empty() ? "" : guard.substr(guard.find_first_not_of("@!"));

  std::string probes;
  if (block_ == 0) {
    block_ = std::exchange(slots_, slots_ + 2);
    probes = probe(add_to(block_, "1") + "popc.b32 %kl_n, %kl_active;\n" + add_to(block_ + 1, "%kl_n"));
  }
  Instruction& instruction = instructions_.emplace_back(Instruction{place_, opcode, block_, 0});
  const std::size_t bracket = line.find('[');
  if (is_access(opcode, "global") && bracket != std::string::npos) {
    instruction.own = std::exchange(slots_, slots_ + 3);
    std::string counting = probe(
        count_access(line.substr(bracket + 1, line.find(']') - bracket - 1), bytes_moved_by(opcode), instruction.own));
    if (!guard.empty()) {
      counting = fmt::format("@{0}{1} bra $kernlap_{2};\n{3}$kernlap_{2}:\n", guard[1] == '!' ? "" : "!", condition,
                             instruction.own, counting);
    }
    probes += counting;
  } else if (is_one_of(opcode, {"bra", "brx", "ret", "exit"})) {
    if (!guard.empty()) probes += probe(count_split(condition, instruction.own = slots_++));
    block_ = 0;
  }
  return probes;
}

std::vector<LineCounts> CountingPtx::lines(std::span<const std::uint64_t> counters) const {
  std::vector<double> totals(slots_);
  for (std::size_t index = 0; index < counters.size(); ++index)
    totals[index % slots_] += static_cast<double>(counters[index]);
  std::map<Place, LineCounts> by_place;
  for (const auto& [place, opcode, block, own] : instructions_) {
    const double warps = totals[block];
    if (warps == 0) continue;
    LineCounts& line = by_place[place];
    line.file = files_.contains(place.first) ? files_.at(place.first) : "";
    line.line = place.second;
    line.executions = std::max(line.executions, totals[block + 1]);
    line.instructions += warps;
    line.item_instructions += totals[block + 1];
    if (is_access(opcode, "local")) line.private_accesses += warps;
    if (has_part(opcode, "f64") && !is_one_of(opcode, {"ld", "st", "mov", "selp"})) line.float64 += warps;
    if (own == 0) continue;
    if (!is_access(opcode, "global")) {
      line.splits += totals[own];
      continue;
    }
    line.requests += totals[own];
    line.sectors += totals[own + 1];
    line.least_sectors += totals[own + 2];
  }
  std::vector<LineCounts> lines;
  lines.reserve(by_place.size());
  for (auto& [place, line] : by_place) lines.push_back(std::move(line));
  return lines;
}

}  // namespace kernlap::replay
