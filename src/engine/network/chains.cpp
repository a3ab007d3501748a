#include "engine/network/chains.hpp"

#include <cstring>

#include "base/query.hpp"
#include "engine/kernels/shapes.hpp"
#include "engine/network/programs.hpp"
#include "record/capture/library_interface.hpp"
#include "runtime/cl/program_cache.hpp"

struct kernlap::detail::ArgumentContents {
  static std::uint64_t bits(const Argument& number) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, number.bytes_.data(), std::min(number.bytes_.size(), sizeof bits));
    return bits;
  }
};

namespace kernlap::network {
namespace {

using ops::Link;
using Kind = Recipe::Place::Kind;

constexpr std::size_t kFewestLinks = 3;
/// The assembler takes about half a second for each, and links several programs side by side.
constexpr std::size_t kMostKernels = 12;

std::size_t groups_of(const Recipe::Launch& launch) { return launch.range.global[0] / launch.range.local[0]; }

/// Larger ones hide the cost of their launch, and need more room than a chain leaves them.
bool is_small(const Recipe::Launch& launch, const Target& target) {
  const std::size_t most_groups = 2 * target.compute_units;
  return launch.is_built_in && launch.range.local[0] <= Link::kGroupSize &&
         launch.arguments.size() <= Link::kGroupSize && groups_of(launch) > 0 && groups_of(launch) <= most_groups;
}

/// The programs of each stretch of small launches.
std::vector<std::vector<std::size_t>> stretches_of(const Recipe& recipe, const Target& target,
                                                   const std::function<bool(std::size_t)>& can_be_linked) {
  std::vector<std::vector<std::size_t>> stretches(1);
  for (const Recipe::Work& step : recipe.steps) {
    for (const auto& command : step.commands) {
      const auto* launch = std::get_if<Recipe::Launch>(&command);
      if (launch != nullptr && is_small(*launch, target) && can_be_linked(launch->program)) {
        stretches.back().push_back(launch->program);
      } else {
        stretches.emplace_back();
      }
    }
  }
  std::erase_if(stretches, [](const auto& stretch) { return stretch.size() < kFewestLinks; });
  return stretches;
}

/// As few sets as hold each stretch, or each long part of one.
std::vector<std::set<std::size_t>> sets_for(const std::vector<std::vector<std::size_t>>& stretches) {
  std::vector<std::set<std::size_t>> sets;
  for (const std::vector<std::size_t>& stretch : stretches) {
    for (auto next = stretch.begin(); next != stretch.end();) {
      std::set<std::size_t> set;
      while (next != stretch.end() && (set.contains(*next) || set.size() < kMostKernels)) set.insert(*next++);
      if (std::ranges::any_of(sets, [&](const auto& other) { return std::ranges::includes(other, set); })) continue;
      std::erase_if(sets, [&](const auto& other) { return std::ranges::includes(set, other); });
      sets.push_back(std::move(set));
    }
  }
  return sets;
}

class ChainWriter {
 public:
  ChainWriter(const Recipe& recipe, const Target::Linked& linked) : recipe_(recipe), linked_(linked) {}

  std::size_t length() const { return links_.size(); }

  /// False if it does not fit.
  bool add(const Recipe::Launch& launch) {
    constexpr std::size_t kMostLinks = 1000;
    const auto kernel = std::ranges::find(linked_.kernels, recipe_.programs[launch.program].program.get());
    const auto buffers =
        std::ranges::count_if(launch.arguments, [](const auto& argument) { return argument.index() == 0; });
    if (kernel == linked_.kernels.end() || slots_.size() + buffers > ops::kChainSlots || links_.size() == kMostLinks)
      return false;
    Link link{static_cast<std::uint32_t>(kernel - linked_.kernels.begin()),
              static_cast<std::uint32_t>(launch.range.local[0]), static_cast<std::uint32_t>(link_of_.size()),
              static_cast<std::uint32_t>(groups_of(launch)), links_.empty() ? 0 : links_.back().groups};
    for (std::size_t index = 0; const auto& argument : launch.arguments) {
      const auto* memory = std::get_if<Step::Memory>(&argument);
      link.arguments.at(index++) = memory != nullptr
                                       ? Link::Given{slot_of(*memory), 1, ahead_bytes(*memory, link.groups)}
                                       : Link::Given{detail::ArgumentContents::bits(std::get<Argument>(argument))};
    }
    link_of_.insert(link_of_.end(), link.groups, static_cast<std::uint16_t>(links_.size()));
    links_.push_back(link);
    return true;
  }

  Chain finish(const Device& device) && {
    slots_.resize(ops::kChainSlots, Argument(Buffer()));
    const std::vector<std::byte> counters((links_.size() + 1) * ops::kChainCounterBytes);
    for (const std::span table :
         {std::as_bytes(std::span(link_of_)), std::as_bytes(std::span(links_)), std::span(counters)})
      slots_.emplace_back(Argument(device.allocate(table.size(), table.data())));
    return {links_.size(),
            {0, "chain", {{link_of_.size() * Link::kGroupSize}, {Link::kGroupSize}}, std::move(slots_)},
            linked_.program};
  }

 private:
  std::uint64_t slot_of(Step::Memory memory) {
    const auto [kind, index] = recipe_.places[memory.detail];
    if (kind == Kind::run_number) {
      slots_.front() = memory;
      return 0;
    }
    const auto [entry, is_new] = slot_by_place_.emplace(std::pair(kind, index), slots_.size());
    if (is_new) slots_.emplace_back(memory);
    return entry->second;
  }

  /// Of weights and states, which the runs before have mostly pushed out of the cache.
  std::uint32_t ahead_bytes(Step::Memory memory, std::size_t groups) const {
    constexpr std::size_t kMostBytes = 256 << 10;
    const auto [kind, index] = recipe_.places[memory.detail];
    const std::size_t bytes = kind == Kind::constant
                                  ? query<std::size_t>(clGetMemObjectInfo, recipe_.constants[index].get(), CL_MEM_SIZE)
                              : kind == Kind::input ? recipe_.input_bytes[index]
                                                    : 0;
    return bytes / groups <= kMostBytes ? static_cast<std::uint32_t>(bytes / groups) : 0;
  }

  const Recipe& recipe_;
  const Target::Linked& linked_;
  std::vector<Link> links_;
  std::vector<std::uint16_t> link_of_;
  Step::Arguments slots_{Argument(std::int32_t{0})};
  std::map<std::pair<Kind, std::size_t>, std::size_t> slot_by_place_;
};

}  // namespace

std::string prepare_chains(const Recipe& recipe, Target& target) try {
  if (target.form != KernelForm::gpu || capture::is_recording() ||
      stretches_of(recipe, target, [](std::size_t) { return true; }).empty() ||
      target.matrix_units(ops::UnitWork::chains) == ops::MatrixUnits::none) {
    return {};
  }
  std::vector<std::string> binaries;
  for (const Recipe::Source& source : recipe.programs) {
    if (!ops::can_be_linked(binaries.emplace_back(binary_of(source.program)))) binaries.back().clear();
  }
  const auto sets =
      sets_for(stretches_of(recipe, target, [&](std::size_t program) { return !binaries[program].empty(); }));
  const std::string chain = binary_of(target.build(ops::chain_source()));
  std::vector<Recipe::Source> sources(sets.size());
  std::vector<Recipe::Source*> unbuilt;
  for (const std::set<std::size_t>& set : sets) {
    std::vector<std::string> kernels;
    kernels.reserve(set.size());
    for (const std::size_t program : set) kernels.push_back(binaries[program]);
    unbuilt.push_back(
        &(sources[unbuilt.size()] = {ops::link_chain(chain, kernels), recipe.programs[*set.begin()].first_user}));
  }
  build_each(target.device, unbuilt, [&](Recipe::Source& source) {
    source.program = from_binary(target.device, source.text);
    ops::require(static_cast<bool>(source.program), "the driver does not take the linked PTX");
  });
  for (std::size_t index = 0; index < sets.size(); ++index) {
    Target::Linked& linked = target.linked.emplace_back(Target::Linked{sources[index].program});
    for (const std::size_t program : sets[index]) linked.kernels.push_back(recipe.programs[program].program.get());
  }
  return {};
} catch (const Error& error) {
  return fmt::format("Small kernels could not be chained, so each is a launch of its own: {}", error.what());
}

std::optional<Chain> chain_of(std::span<const Recipe::Launch* const> launches, const Recipe& recipe,
                              const Target& target) {
  std::optional<ChainWriter> longest;
  for (const Target::Linked& linked : target.linked) {
    ChainWriter writer(recipe, linked);
    for (const Recipe::Launch* launch : launches) {
      if (launch == nullptr || !is_small(*launch, target) || !writer.add(*launch)) break;
    }
    if (writer.length() >= (longest ? longest->length() + 1 : kFewestLinks)) longest.emplace(std::move(writer));
  }
  return longest ? std::optional(std::move(*longest).finish(target.device)) : std::nullopt;
}

}  // namespace kernlap::network
