#include "engine/network/tuner.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "base/clock.hpp"
#include "base/disk_cache.hpp"
#include "engine/graph/elements.hpp"
#include "engine/network/executor.hpp"
#include "engine/network/programs.hpp"
#include "engine/units/instructions.hpp"
#include "kernlap/scope.hpp"
#include "runtime/cl/program_cache.hpp"

namespace kernlap::network {
namespace {

std::string signature_of(const Layer& layer) {
  std::string text = fmt::format("{}-{}{}", layer.type, layer.opset, graph::attributes_text(layer));
  for (const Value& input : layer.inputs)
    text += fmt::format(" {}{}", input.constant ? "known " : "", input.type.text());
  for (const Layer& follower : layer.detail.fused) text += ", " + signature_of(follower);
  return text;
}

/// A layer by itself, on random inputs.
class Bench {
 public:
  Bench(Target& target, const passes::Op& layer) : target_(target), layer_(layer) {
    std::set<std::string> seen;
    std::minstd_rand random;
    const auto add_inputs = [&](const Layer& part) {
      for (const Value& input : part.inputs) {
        if (!input || input.constant || !seen.insert(input.name).second) continue;
        std::vector<float> values(input.type.count());
        std::uniform_real_distribution distribution(graph::is_real(input.type.data) ? -1.0F : 1.0F,
                                                    graph::is_real(input.type.data) ? 1.0F : 8.0F);
        std::ranges::generate(values, [&] { return distribution(random); });
        inputs_.push_back(input);
        buffers_.push_back(device_.allocate(input.type.bytes(), graph::tensor_from(input.type, values).bytes().data()));
      }
      seen.insert(part.outputs.front().name);
    };
    add_inputs(layer);
    std::ranges::for_each(layer.detail.fused, add_inputs);
  }

  /// With no programs built yet.
  Compiled write(const std::function<void(Step&)>& prepare, KernelForm form) const {
    graph::Memo::Held held;
    RecipeWriter writer(target_, form, inputs_, held);
    writer.add_step(layer_, prepare, [](const auto&) { return 0; });
    return {.inputs = inputs_, .recipe = std::move(writer).finish({.outputs = {layer_.result()}})};
  }

  Tensor result_of(const Compiled& compiled) const {
    Executor executor(compiled, target_, lane_);
    const auto bindings = bind(executor);
    const Buffer& buffer = executor.buffer(compiled.recipe.outputs.front().memory, *bindings);
    std::vector<std::byte> bytes(layer_.result().type.bytes(),
                                 std::byte{0xff});  // NaN, so that what is not written shows.
    queue_.write(buffer, bytes).wait();
    executor.start(bindings).back().wait();
    queue_.read(buffer, bytes).wait();
    return graph::tensor_owning(layer_.result().type, std::move(bytes));
  }

  /// Of several in a row, as in a network, so that launches count too.
  Nanoseconds time_of(Compiled& compiled) const {
    if (is_simulator(device_)) return 0;  // It only checks.
    constexpr int kRounds = 4;
    const int repeats = is_real_gpu(device_) ? 12 : 1;
    auto& commands = compiled.recipe.steps.front().commands;
    const auto once = commands;
    for (int repeat = 1; repeat < repeats; ++repeat) commands.insert(commands.end(), once.begin(), once.end());
    Executor executor(compiled, target_, lane_);
    const auto bindings = bind(executor);
    Nanoseconds best = std::numeric_limits<Nanoseconds>::max();
    for (int round = 0; round < kRounds; ++round) {
      const Nanoseconds begin = host_now();
      executor.start(bindings).back().wait();
      best = std::min(best, host_now() - begin);
    }
    return best / repeats;
  }

 private:
  std::shared_ptr<const Bindings> bind(const Executor& executor) const {
    return std::make_shared<Bindings>(
        Bindings{buffers_, std::make_shared<const std::vector<Buffer>>(executor.allocate_kept())});
  }

  Target& target_;
  const Device& device_ = target_.device;
  const passes::Op& layer_;
  const std::shared_ptr<Lane> lane_ = std::make_shared<Lane>(device_, 1, false);
  const Queue queue_{device_};
  std::vector<Value> inputs_;
  std::vector<Buffer> buffers_;
};

/// Where a result is rounded to 16 bits or to an integer, a few elements may round the other way.
double tolerance_for(const Layer& layer) {
  const bool is_fine =
      layer.result().type.data == DataType::float32 && layer.outputs.front().type.data == DataType::float32;
  return is_fine ? 2e-5 : 4e-3;
}

bool is_built(const Compiled& compiled) {
  return std::ranges::all_of(compiled.recipe.programs,
                             [](const Recipe::Source& source) { return static_cast<bool>(source.program); });
}

/// Gives nothing where `attempt` finds that the device cannot do it.
template <class Attempt>
auto if_possible(Attempt attempt) -> std::optional<decltype(attempt())> {
  try {
    return attempt();
  } catch (const Error&) {
    return {};
  }
}

}  // namespace

bool agrees(const Tensor& result, const Tensor& expected, double tolerance) {
  const std::vector<float> values = graph::elements<float>(result);
  const std::vector<float> reference = graph::elements<float>(expected);
  double error = 0;
  double size = 0;
  for (std::size_t index = 0; index < values.size(); ++index) {
    if (!std::isfinite(reference[index])) continue;
    error += std::pow(values[index] - reference[index], 2);
    size += std::pow(reference[index], 2);
  }
  return error <= tolerance * tolerance * size;
}

std::optional<std::size_t> Tuner::fastest(const passes::Op& layer, const std::function<void(Step&)>& prepare,
                                          const std::vector<Step::Candidate>& candidates) {
  constexpr double kWorthwhile = 0.98;  // Closer than this is noise, and the earlier one stays.
  const Scope scope("(tuning)");
  const Bench bench(target_, layer);
  std::vector<std::optional<Compiled>> trials;
  trials.reserve(candidates.size() + 1);
  for (const Step::Candidate& candidate : candidates)
    trials.push_back(if_possible([&] { return bench.write(candidate.prepare, target_.form); }));
  const bool has_one_form = layer.definition != nullptr && layer.definition->has_one_form;
  const bool checks_on_cpu_form = target_.form == KernelForm::gpu && !has_one_form;
  trials.push_back(
      if_possible([&] { return bench.write(prepare, checks_on_cpu_form ? KernelForm::cpu : KernelForm::gpu); }));
  std::vector<Recipe::Source*> sources;
  for (std::optional<Compiled>& trial : trials) {
    for (Recipe::Source& source : trial ? std::span(trial->recipe.programs) : std::span<Recipe::Source>())
      sources.push_back(&source);
  }
  build_each(device_, sources, [&](Recipe::Source& source) {
    source.program = if_possible([&] { return ops::build_program(device_, source.text); }).value_or(Program());
  });

  const auto result_of = [&](const std::optional<Compiled>& trial) {
    return trial ? if_possible([&] { return bench.result_of(*trial); }) : std::nullopt;
  };
  const auto reference = result_of(trials.back());
  std::optional<std::size_t> best;
  double time_to_beat = INFINITY;
  for (std::size_t index = 0; index < candidates.size() && reference; ++index) {
    if (trials[index] && !is_built(*trials[index])) {
      warnings.push_back(fmt::format("Tuning node '{}' left out '{}', whose kernels the driver did not build.",
                                     layer.name, candidates[index].name));
      continue;
    }
    const auto result = result_of(trials[index]);
    if (!result) continue;
    if (!agrees(*result, *reference, tolerance_for(layer))) {
      warnings.push_back(fmt::format("Tuning node '{}' left out '{}', whose results are not accurate enough.",
                                     layer.name, candidates[index].name));
      continue;
    }
    const auto time = static_cast<double>(bench.time_of(*trials[index]));
    if (time < time_to_beat) std::tie(best, time_to_beat) = std::pair(index, kWorthwhile * time);
  }
  return best;
}

std::size_t Tuner::choose(const passes::Op& layer, const std::function<void(Step&)>& prepare,
                          const std::vector<Step::Candidate>& candidates) {
  if (candidates.size() == 1) return 0;
  std::string key = fmt::format("{}\n" KERNLAP_VERSION "\n{}", identity_of(device_), signature_of(layer));
  for (const Step::Candidate& candidate : candidates) key += '\n' + candidate.name;
  const std::optional<std::string> name = unsaved_.contains(key) ? unsaved_[key] : read_cached("tuning", key);
  if (const auto known = std::ranges::find(candidates, name, &Step::Candidate::name); known != candidates.end())
    return known - candidates.begin();
  if (!measures_) return 0;

  const std::optional<std::size_t> best = fastest(layer, prepare, candidates);
  if (!best) {
    warnings.push_back(
        fmt::format("Node '{}' was not tuned, because no candidate could be run and checked.", layer.name));
    return 0;
  }
  if (write_cached("tuning", key, candidates[*best].name)) return *best;
  if (unsaved_.empty())
    warnings.emplace_back(
        "The tuning cannot be saved, and holds for this compilation alone. Set KERNLAP_CACHE to a writable folder.");
  unsaved_[key] = candidates[*best].name;
  return *best;
}

}  // namespace kernlap::network
