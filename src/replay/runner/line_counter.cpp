#include "replay/runner/line_counter.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numeric>

#include "replay/job/sources.hpp"

namespace kernlap::replay {
namespace {

constexpr std::size_t kSectorBytes = 32;
constexpr std::size_t kCacheLineBytes = 64;
/// Later executions are taken to be like these.
constexpr std::size_t kExecutionsKept = 128;
/// A real compiler keeps a smaller array in registers, if it can unroll the loops over it.
constexpr std::size_t kLargestArrayInRegisters = 256;
/// Oclgrind's addresses have a buffer's number above these bits.
constexpr std::size_t kOffsetMask = 0xffff'ffff;

LineCounter* the_counter = nullptr;
std::string failure_to_attach = "Oclgrind did not load kernlap's plugin";

/// "exp" for "_Z3expf" and for "llvm.exp.f32".
std::string_view plain_name(std::string_view symbol) {
  if (symbol.starts_with("llvm.")) return symbol.substr(5, symbol.find('.', 5) - 5);
  if (!symbol.starts_with("_Z")) return {};
  std::size_t length = 0;
  const char* name = std::from_chars(symbol.data() + 2, symbol.data() + symbol.size(), length).ptr;
  return symbol.substr(static_cast<std::size_t>(name - symbol.data()), length);
}

/// For each element of its result.
double operations_of(std::string_view function) {
  if (function == "fma" || function == "mad" || function == "fmuladd") return 2;
  if (function == "mix") return 3;
  return is_costly(function) || function.starts_with("native_") || function.starts_with("half_") ||
                 function.ends_with("sqrt")
             ? 1
             : 0;
}

std::size_t count_distinct(std::vector<std::uintptr_t>& values) {
  std::ranges::sort(values);
  values.erase(std::unique(values.begin(), values.end()), values.end());
  return values.size();
}

/// Reads one of Oclgrind's messages, which has a line such as "At line 5 (column 3) of blur.cl:" for each access.
Fault fault_in(std::string_view message) {
  const std::vector<std::string_view> lines = lines_of(message);
  const std::string_view first = lines.empty() ? "" : lines.front();
  Fault fault{.what = std::string(first.substr(0, first.find(" address 0x")))};
  for (std::string_view line : lines) {
    const std::size_t start = line.find("At line ");
    const std::size_t file = line.find(" of ");
    if (start == std::string_view::npos || file == std::string_view::npos) continue;
    std::from_chars(&line[start + 8], line.data() + line.size(), fault.line == 0 ? fault.line : fault.other_line);
    if (fault.file.empty()) fault.file = line.substr(file + 4, line.rfind(':') - file - 4);
  }
  if (fault.other_line != 0 && fault.other_line < fault.line) std::swap(fault.line, fault.other_line);
  return fault;
}

}  // namespace

LineCounter& LineCounter::attached() {
  if (the_counter == nullptr) throw Error(failure_to_attach);
  return *the_counter;
}

void LineCounter::attach_to(oclgrind::Context* context) {
  try {
    the_counter = new LineCounter;
    the_counter->functions_.add_plugin(context, the_counter);
  } catch (const Error& error) {
    failure_to_attach = error.what();
  }
}

void LineCounter::reset() {
  sites_.clear();
  items_simulated_ = weighted_items_ = bytes_ = 0;
}

LineCounter::Site LineCounter::describe(const oclgrind::Value* instruction) const {
  using namespace oclgrind;
  const Functions& llvm = functions_;
  const auto shape_of = [&](const Value* value) {
    const Type* type = llvm.type(value);
    const bool is_vector = llvm.type_kind(type) == kVector;
    return std::pair(llvm.type_kind(is_vector ? llvm.element_type(type) : type),
                     is_vector ? llvm.vector_size(type) : 1.0);
  };
  Site site;
  unsigned file_size = 0;
  if (const char* file = llvm.file(instruction, &file_size)) site.counts.file.assign(file, file_size);
  site.counts.file.erase(0, site.counts.file.rfind('/') + 1);
  site.counts.line = llvm.line(instruction);
  const int opcode = llvm.opcode(instruction);
  const auto [scalar, lanes] = shape_of(instruction);
  site.is_branch = opcode == kBranch || opcode == kSwitch;
  site.is_free = opcode == kPhi;
  if (opcode == kAdd || opcode == kSubtract || opcode == kMultiply || opcode == kDivide || opcode == kRemainder)
    site.operations = lanes;
  if (opcode == kCall) {
    std::size_t size = 0;
    const char* symbol = llvm.name(llvm.callee(instruction), &size);
    const std::string_view function = plain_name({symbol, size});
    site.is_free = function == "dbg" || function == "lifetime";
    site.is_image_access = function.find("_image") != std::string_view::npos;
    if (is_costly(function)) site.counts.costly_function = function;
    if (scalar == kHalf || scalar == kFloat || scalar == kDouble)
      site.operations =
          function == "dot" ? 2 * shape_of(llvm.operand(instruction, 0)).second - 1 : lanes * operations_of(function);
  }
  site.is_float64 = site.operations > 0 && scalar == kDouble;
  return site;
}

void LineCounter::item_begins(const oclgrind::WorkItem* item) { positions_.emplace(item, positions_.size()); }

void LineCounter::item_ends() {
  open_branch_ = nullptr;
  on_progress(++ended_items_, true);
}

void LineCounter::note_access(const oclgrind::Memory* memory, std::size_t address, std::size_t size) {
  const unsigned space = functions_.address_space(memory);
  if (space != oclgrind::kPrivate) note_copy(memory, size);
  if (space <= oclgrind::kConstant) access_ = {space == oclgrind::kPrivate, address, size};
}

void LineCounter::note_copy(const oclgrind::Memory* memory, std::size_t size) {
  const unsigned space = functions_.address_space(memory);
  if (space == oclgrind::kGlobal || space == oclgrind::kConstant) group_bytes_ += static_cast<double>(size);
}

void LineCounter::note_target(Site& site, std::uintptr_t target) const {
  WarpState& warp = site.warps[position_ / kWarp];
  const std::size_t execution = warp.runs[position_ % kWarp] - 1;
  if (execution >= kExecutionsKept) return;
  if (execution >= warp.targets.size()) warp.targets.resize(execution + 1);
  warp.targets[execution].push_back(target);
}

void LineCounter::executed(const oclgrind::WorkItem* item, const oclgrind::Value* instruction) {
  if (std::exchange(item_, item) != item) position_ = positions_.at(item);
  if (open_branch_ != nullptr) note_target(*open_branch_, reinterpret_cast<std::uintptr_t>(instruction));
  auto found = sites_.find(instruction);
  if (found == sites_.end()) found = sites_.emplace(instruction, describe(instruction)).first;
  Site& site = found->second;
  open_branch_ = site.is_branch ? &site : nullptr;
  if (position_ / kWarp >= site.warps.size()) site.warps.resize(position_ / kWarp + 1);
  ++site.warps[position_ / kWarp].runs[position_ % kWarp];

  const auto access = std::exchange(access_, {});
  if (access.is_private) {
    site.lowest_private = std::min(site.lowest_private, access.address & kOffsetMask);
    site.highest_private = std::max(site.highest_private, access.address & kOffsetMask);
  } else if (access.size > 0 && !site.is_image_access) {
    site.access_size = access.size;
    // The multiplier spreads lines over the places, so that no stride makes them all meet in a few.
    const std::size_t line = access.address / kCacheLineBytes;
    std::size_t& place = cache_[(line * 0x9e37'79b9'7f4a'7c15 >> 32) % cache_.size()];
    site.accesses += 1;
    site.misses += std::exchange(place, line) != line ? 1 : 0;
    note_target(site, access.address);
  }
  if (++steps_ % 65536 == 0) on_progress(ended_items_, false);
}

void LineCounter::add_warp(Site& site, const WarpState& warp) {
  LineCounts& counts = site.counts;
  const double runs = weight * std::ranges::max(warp.runs);
  counts.instructions += runs;
  counts.executions += weight * std::accumulate(warp.runs.begin(), warp.runs.end(), 0.0);
  for (std::vector<std::uintptr_t> targets : warp.targets) {
    const double share = runs / static_cast<double>(warp.targets.size());
    const std::size_t distinct = count_distinct(targets);
    if (site.is_branch) {
      counts.splits += distinct > 1 ? share : 0;
      continue;
    }
    const std::size_t sectors_each = (site.access_size + kSectorBytes - 1) / kSectorBytes;
    for (std::uintptr_t& address : targets) address /= kSectorBytes;
    counts.requests += share;
    counts.sectors += share * static_cast<double>(count_distinct(targets) * sectors_each);
    counts.least_sectors += share * std::ceil(static_cast<double>(distinct * site.access_size) / kSectorBytes);
  }
}

void LineCounter::group_ends() {
  for (auto& [instruction, site] : sites_) {
    for (const WarpState& warp : std::exchange(site.warps, {})) add_warp(site, warp);
  }
  items_simulated_ += static_cast<double>(ended_items_);
  weighted_items_ += weight * static_cast<double>(std::exchange(ended_items_, 0));
  bytes_ += weight * std::exchange(group_bytes_, 0);
  positions_.clear();
  item_ = nullptr;
}

void LineCounter::log(int /*severity*/, const char* message) {
  const std::vector<std::string_view> lines = lines_of(message);
  if (lines.size() > 1 && lines[0].find("FATAL ERROR") != std::string_view::npos) {
    fatal_error_ = lines[1].substr(std::min(lines[1].find_first_not_of('\t'), lines[1].size()));
    return;
  }
  const Fault fault = fault_in(message);
  const auto key = [](const Fault& it) { return std::tie(it.what, it.file, it.line, it.other_line); };
  auto same = std::ranges::find(faults_, key(fault), key);
  if (same == faults_.end()) same = faults_.insert(same, fault);
  ++same->count;
}

void LineCounter::report(double items, Result& result) const {
  if (!fatal_error_.empty()) throw Error("Oclgrind cannot run it: " + fatal_error_);
  result.faults = faults_;
  result.items_simulated = items_simulated_;
  if (weighted_items_ == 0) return;
  const double scale = items / weighted_items_;
  result.bytes = scale * bytes_;
  std::map<std::pair<std::string, std::uint64_t>, LineCounts> by_place;
  for (const auto& [instruction, site] : sites_) {
    if (site.is_free) continue;
    const LineCounts& own = site.counts;
    LineCounts& line = by_place.try_emplace({own.file, own.line}, LineCounts{own.file, own.line}).first->second;
    const double warps = scale * own.instructions;
    result.operations += scale * own.executions * site.operations;
    line.executions = std::max(line.executions, scale * own.executions);
    line.instructions += warps;
    line.item_instructions += scale * own.executions;
    line.splits += scale * own.splits;
    line.requests += scale * own.requests;
    line.sectors += scale * own.sectors;
    line.least_sectors += scale * own.least_sectors;
    // Even a walk through memory misses once for each cache line.
    const double needless_misses =
        site.misses - site.accesses * static_cast<double>(site.access_size) / kCacheLineBytes;
    if (needless_misses > 0) line.far_sectors += scale * own.sectors * needless_misses / site.accesses;
    if (site.lowest_private != SIZE_MAX && site.highest_private - site.lowest_private >= kLargestArrayInRegisters)
      line.private_accesses += warps;
    if (site.is_float64) line.float64 += warps * site.operations;
    if (own.costly_function.empty()) continue;
    line.costly_calls += warps * site.operations;
    line.costly_function = std::max(line.costly_function, own.costly_function);
  }
  for (auto& [place, line] : by_place) result.lines.push_back(std::move(line));
}

}  // namespace kernlap::replay

// NOLINTBEGIN(readability-identifier-naming): Oclgrind looks for these.
extern "C" [[gnu::visibility("default")]] bool initializePlugins(kernlap::replay::oclgrind::Context* context) {
  kernlap::replay::LineCounter::attach_to(context);
  return true;
}

extern "C" [[gnu::visibility("default")]] void releasePlugins(kernlap::replay::oclgrind::Context* /*context*/) {}
// NOLINTEND(readability-identifier-naming)
