#include "replay/study/advice.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "analyse/timeline/timeline.hpp"
#include "base/text.hpp"

namespace kernlap::replay {
namespace {

// In simple instructions. On an H100, a sector costs about one from the first cache and ten from memory, and a precise
// exp, log or sin compiles to between ten and forty.
constexpr double kSectorCost = 4;
constexpr double kCostlyCallCost = 20;
/// Advice about a smaller share of the cost is left out.
constexpr double kLeastShare = 0.15;

double float64_cost(const DeviceFacts& device) {
  constexpr std::array<std::uint64_t, 5> kHalfRate{60, 70, 80, 90, 100};
  return !device.is_gpu || std::ranges::count(kHalfRate, device.compute_capability) > 0 ? 1 : 16;
}

/// A CPU runs a group's work-items one after another, so only what would miss its cache counts.
double wasted_sectors(const Study& study, const LineCounts& line) {
  const double scattered = line.sectors - line.least_sectors;
  return study.trial().result.device.is_gpu || line.sectors == 0 ? scattered
                                                                 : scattered * line.far_sectors / line.sectors;
}

/// The first that is called in a line of source.
std::string costly_function_in(std::string_view text) {
  text = text.substr(0, text.find("//"));
  for (std::size_t open = text.find('('); open != std::string_view::npos; open = text.find('(', open + 1)) {
    std::string_view name = text.substr(0, open);
    name = name.substr(0, name.find_last_not_of(' ') + 1);
    name.remove_prefix(name.find_last_not_of("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") + 1);
    if (is_costly(name)) return std::string(name);
  }
  return {};
}

class Adviser {
 public:
  explicit Adviser(const Study& study) : study_(study), device_(study.trial().result.device) {
    if (study.line_source() != nullptr) lines_ = study.line_source()->lines;
    for (const LineCounts& line : lines_) total_ += cost_of(study, line);
  }

  std::vector<Advice> advise() && {
    for (const Fault& fault : study_.checking ? study_.checking->faults : std::vector<Fault>()) add_fault(fault);
    if (!study_.trial().result.has_failed()) {
      consider_groups();
      consider_accesses();
      consider_costly_calls();
      consider_divergence();
      consider_private_memory();
      consider_float64();
    }
    std::ranges::stable_sort(found_, std::greater(), &Ranked::first);
    std::vector<Advice> advice;
    for (Ranked& entry : found_) {
      if (entry.first >= kLeastShare) advice.push_back(std::move(entry.second));
    }
    return advice;
  }

 private:
  using Ranked = std::pair<double, Advice>;

  /// The line with the most of some waste, and the share of all lines' cost that the waste is.
  struct Worst {
    const LineCounts* line = nullptr;
    double share = 0;
    std::size_t others = 0;  ///< Lines with at least half as much.

    std::string also() const {
      return others > 0 ? fmt::format(" The same goes for {}.", counted(others, "other line")) : "";
    }
  };

  Worst worst_by(const std::function<double(const LineCounts&)>& waste_of) const {
    Worst worst;
    std::vector<double> wastes;
    double most = 0;
    for (const LineCounts& line : lines_) {
      const double waste = wastes.emplace_back(line.line != 0 ? waste_of(line) : 0);
      worst.share += waste / total_;
      if (waste > most) std::tie(most, worst.line) = std::pair(waste, &line);
    }
    if (worst.line != nullptr)
      worst.others = std::ranges::count_if(wastes, [&](double waste) { return 2 * waste >= most; }) - 1;
    return worst;
  }

  void add(const Worst& worst, const char* kind, const std::string& text) {
    found_.emplace_back(worst.share, Advice{kind, text + worst.also(), worst.line->file, worst.line->line});
  }

  void add_fault(const Fault& fault) {
    const bool is_race = fault.what.find("data race") != std::string::npos;
    const std::string partner = !is_race ? ""
                                : fault.other_line == fault.line || fault.other_line == 0
                                    ? ", between work-items on this line"
                                    : fmt::format(", with line {}", fault.other_line);
    found_.emplace_back(
        2,
        Advice{
            is_race                             ? "race"
            : fault.what.starts_with("Invalid") ? "bad_access"
                                                : "fault",
            fmt::format(
                "{}{}.{}", fault.what, partner,
                is_race ? " Put a barrier between the accesses, use an atomic, or give each work-item its own element."
                        : ""),
            fault.file, fault.line});
  }

  void consider_groups() {
    const Sizes& local = study_.trial().result.local_size;
    if (local.empty()) return;
    const KernelNeeds& needs = study_.needs();
    const double size = product_of(local);
    const double groups = study_.items() / size;
    const auto units = static_cast<double>(device_.compute_units);
    if (const double idle = needs.idle_lanes(static_cast<std::uint64_t>(size)); idle >= 0.25 && groups >= 4 * units) {
      if (study_.is_sweep) return;  // It was the fastest.
      // A CPU's compiler may not use vector lanes for work-items at all.
      found_.emplace_back(
          idle,
          Advice{"poor_local_size", fmt::format("Work-groups of {} {} {:.0f}% of the lanes idle, since the device "
                                                "prefers multiples of {}. --sweep looks for a better local size.",
                                                timeline::format_sizes(local), device_.is_gpu ? "leave" : "may leave",
                                                100 * idle, needs.group_multiple)});
    } else if (2 * groups <= units) {
      // On a GPU that is half empty, each warp's waits matter more than any line's cost.
      found_.emplace_back(
          device_.is_gpu ? 1 : 1 - groups / units,
          Advice{"few_work_groups", fmt::format("It has {} for {:.0f} compute units. Use smaller groups, or share each "
                                                "work-item's loop among more work-items.",
                                                counted(static_cast<std::uint64_t>(groups), "work-group"), units)});
    } else if (const std::optional<Occupancy> held = study_.occupancy();
               held && held->share <= 0.25 && groups > units * static_cast<double>(held->groups)) {
      found_.emplace_back(0.5 - held->share, Advice{"few_resident_groups",
                                                    fmt::format("A compute unit holds only {}, because of {}, and so "
                                                                "has little other work while it waits for memory.",
                                                                counted(held->groups, "work-group"), held->limit)});
    }
  }

  void consider_accesses() {
    const Worst worst = worst_by([&](const LineCounts& line) {
      // Neighbouring addresses that are not aligned take one more sector.
      return line.sectors - line.requests >= 1.5 * line.least_sectors ? kSectorCost * wasted_sectors(study_, line) : 0;
    });
    if (worst.line == nullptr) return;
    add(worst, "uncoalesced_access",
        fmt::format("Uncoalesced access: 32 neighbouring work-items touch {:.3g} sectors of memory at a time, where "
                    "{:.3g} would hold their data. Make neighbours along dimension 0 use neighbouring addresses, or "
                    "stage the data in local memory.",
                    worst.line->sectors / worst.line->requests, worst.line->least_sectors / worst.line->requests));
  }

  void consider_costly_calls() {
    const auto function_of = [&](const LineCounts& line) {
      return study_.has_measured_lines() ? costly_function_in(study_.text_of(line.file, line.line))
                                         : line.costly_function;
    };
    const Worst worst = worst_by([&](const LineCounts& line) {
      if (line.executions <= 1.5 * study_.items() || function_of(line).empty()) return 0.0;
      return study_.has_measured_lines() ? line.instructions : kCostlyCallCost * line.costly_calls;
    });
    if (worst.line == nullptr) return;
    const std::string name = function_of(*worst.line);
    constexpr std::array<std::string_view, 10> kNative{"cos",   "exp",  "exp10", "exp2", "log",
                                                       "log10", "log2", "powr",  "sin",  "tan"};
    add(worst, "costly_function",
        fmt::format("{}() is called again and again by each work-item. Take it out of the loop, look its values up in "
                    "a table{}.",
                    name,
                    std::ranges::count(kNative, name) > 0
                        ? fmt::format(", or use native_{}() if less precision will do", name)
                        : ", or use a cheaper formula"));
  }

  void consider_divergence() {
    Worst worst = worst_by([&](const LineCounts& line) {
      const double idle = 1 - study_.active_share(line);
      // A CPU loses only if its compiler has put the work-items in vector lanes.
      return idle >= 0.2 ? idle * cost_of(study_, line) * (device_.is_gpu ? 1 : 0.5) : 0;
    });
    if (worst.line == nullptr) return;
    const LineCounts& costliest = *worst.line;
    // Its cause is the nearest branch above it at which a good share of the warps part.
    const double warps = study_.items() / 32;
    const auto merit = [&](const LineCounts& line) {
      const bool is_above = line.splits >= warps / 10 && line.file == costliest.file && line.line <= costliest.line;
      return std::pair(is_above, is_above ? static_cast<double>(line.line) : line.splits);
    };
    const LineCounts& branch = *std::ranges::max_element(lines_, {}, merit);
    if (branch.splits > 0 && branch.line != 0) worst.line = &branch;
    worst.others = 0;
    add(worst, "divergence",
        fmt::format("Divergence: neighbouring work-items go different ways here, so only {:.0f}% of them run line {} "
                    "together{}. Arrange the work so that neighbours take the same path.",
                    100 * study_.active_share(costliest), costliest.line,
                    device_.is_gpu ? "" : ", which hinders the use of vector instructions"));
  }

  void consider_private_memory() {
    const KernelNeeds& needs = study_.needs();
    if (device_.is_gpu && !needs.spills()) return;
    const Worst worst = worst_by([](const LineCounts& line) { return (1 + kSectorCost) * line.private_accesses; });
    if (worst.line != nullptr)
      add(worst, "spills",
          "A private array is kept in memory, and not in registers. Make it smaller, or index it only with constants, "
          "as in loops that can be unrolled.");
    // The compiler's own spills are in no line's counts.
    if (needs.spill_bytes > 0 && worst.share < kLeastShare) {
      found_.emplace_back(
          needs.spill_bytes > 100 ? 0.6 : kLeastShare,
          Advice{"spills", fmt::format("The compiler ran out of registers, and spills {} for each work-item to memory. "
                                       "Give each work-item less to hold, or unroll less.",
                                       format_bytes(static_cast<double>(needs.spill_bytes)))});
    }
  }

  void consider_float64() {
    const Worst worst = worst_by([&](const LineCounts& line) { return float64_cost(device_) * line.float64; });
    if (worst.line != nullptr)
      add(worst, "float64",
          "It computes in float64, which is slower. If float32 will do, use float, and write constants as 0.5f, since "
          "0.5 is a double.");
  }

  const Study& study_;
  const DeviceFacts& device_;
  std::span<const LineCounts> lines_;
  double total_ = 0;
  std::vector<Ranked> found_;
};

}  // namespace

double cost_of(const Study& study, const LineCounts& line) {
  return line.instructions + kCostlyCallCost * line.costly_calls +
         float64_cost(study.trial().result.device) * line.float64 +
         kSectorCost * (line.least_sectors + wasted_sectors(study, line) + line.private_accesses);
}

std::vector<Advice> advice_for(const Study& study) { return Adviser(study).advise(); }

}  // namespace kernlap::replay
