#include "engine/network/compile.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/query.hpp"
#include "engine/graph/fuse.hpp"
#include "engine/graph/layer.hpp"
#include "engine/network/choose.hpp"
#include "engine/network/host_step.hpp"
#include "engine/network/programs.hpp"
#include "engine/network/tuner.hpp"
#include "runtime/cl/program_cache.hpp"

namespace kernlap::network {
namespace {

std::shared_ptr<Scheduler> default_scheduler([[maybe_unused]] const Device& device) {
#ifdef __SANITIZE_THREAD__
  return make_inline_scheduler();  // It cannot see the synchronisation inside a prebuilt oneTBB.
#else
  return is_simulator(device) ? make_inline_scheduler() : make_tbb_scheduler();
#endif
}

KernelForm form_of(const Device& device) {
  constexpr std::size_t kSmallestGroup = 64;
  const bool has_groups =
      query<std::size_t>(clGetDeviceInfo, device.get(), CL_DEVICE_MAX_WORK_GROUP_SIZE) >= kSmallestGroup;
  return device.info().is_gpu && has_groups ? KernelForm::gpu : KernelForm::cpu;
}

std::size_t bytes_moved(const Layer& layer) {
  std::set<std::string> seen;
  std::size_t bytes = 0;
  const auto add_inputs = [&](const Layer& part) {
    for (const Value& input : part.inputs) {
      if (input && (input.name.empty() || seen.insert(input.name).second)) bytes += input.type.bytes();
    }
    seen.insert(part.outputs.front().name);
  };
  add_inputs(layer);
  std::ranges::for_each(layer.detail.fused, add_inputs);
  for (const Value& output : layer.outputs) bytes += output ? output.type.bytes() : 0;
  return bytes;
}

class Compiler {
 public:
  Compiler(const Device& device, const CompileOptions& options, const Registry& registry)
      : device_(device), options_(options), registry_(registry), scheduler_(options.scheduler, [](Scheduler*) {}) {
    result_.limits = {query<cl_ulong>(clGetDeviceInfo, device.get(), CL_DEVICE_MAX_MEM_ALLOC_SIZE),
                      query<cl_ulong>(clGetDeviceInfo, device.get(), CL_DEVICE_GLOBAL_MEM_SIZE)};
  }

  Compiled run(const Graph& source) && {
    graph::Resolved graph = graph::resolve(source, detail::RegistryContents::operators(registry_),
                                           {options_.shapes, options_.values}, result_.limits);
    for (auto& [name, type, inputs, outputs] : graph.nodes)
      info(name) = {.name = name, .type = type, .inputs = std::move(inputs), .outputs = std::move(outputs)};
    for (const std::string& name : options_.on_host) {
      if (!position_.contains(name)) throw Error(fmt::format("there is no node named '{}' to run on the host", name));
    }
    if (options_.fuse) note(graph::fold_batch_norms(graph, options_.on_host));
    const Choices choices = choose_implementations(graph, registry_, options_.on_host);
    if (options_.fuse) note(graph::fuse_elementwise(graph, takers(choices)));
    write_recipe(graph, choices);
    build_programs(graph);
    result_.inputs = std::move(graph.inputs);
    for (const Value& output : graph.outputs) result_.outputs.push_back({output.name, output.type});
    return std::move(result_);
  }

 private:
  LayerInfo& info(const std::string& name) {
    const auto [entry, is_new] = position_.emplace(name, result_.layers.size());
    return is_new ? result_.layers.emplace_back(LayerInfo{name}) : result_.layers[entry->second];
  }

  void note(const graph::Merged& merged) {
    for (const auto& [name, into] : merged) {
      info(name).status = LayerInfo::Status::fused;
      info(name).fused_into = into;
    }
  }

  void report(std::string_view stage, std::size_t done, std::size_t count) const {
    if (options_.progress) options_.progress(stage, done, count);
  }

  static std::set<std::string> takers(const Choices& choices) {
    std::set<std::string> names;
    for (const auto& [name, entry] : choices) {
      const auto& [key, implementation] = *entry;
      if (key.engine == Engine::opencl && key.layout == Layout::row_major && implementation.detail.takes_fused)
        names.insert(name);
    }
    return names;
  }

  void write_recipe(const graph::Resolved& graph, const Choices& choices) {
    const KernelForm form = options_.form.value_or(form_of(device_));
    RecipeWriter writer(device_, form, result_.limits, graph.inputs);
    Tuner tuner(device_, form, result_.limits, options_.tune);
    std::size_t done = 0;
    for (const Layer& layer : graph.layers) {
      try {
        choices.contains(layer.name) ? add_step(writer, tuner, layer, *choices.at(layer.name)) : writer.add_view(layer);
      } catch (...) {
        graph::rethrow_for(layer);
      }
      report(options_.tune ? "Tuning layers" : "Preparing layers", ++done, graph.layers.size());
    }
    result_.recipe = std::move(writer).finish(graph);
    result_.warnings = graph.warnings;
    std::ranges::move(tuner.warnings, std::back_inserter(result_.warnings));
  }

  void add_step(RecipeWriter& writer, Tuner& tuner, const Layer& layer, const Entry& entry) {
    const bool is_host = entry.first.engine == Engine::host;
    if (is_host && !scheduler_) scheduler_ = default_scheduler(device_);
    const auto prepare = [&](Step& step) {
      is_host ? prepare_on_host(step, entry.second, scheduler_) : entry.second.prepare(step);
    };
    const Recipe::Work& work = writer.add_step(
        layer, prepare, [&](const auto& candidates) { return tuner.choose(layer, prepare, candidates); });

    LayerInfo& about = info(layer.name);
    about.type = layer.type;
    about.status = LayerInfo::Status::executed;
    about.engine = entry.first.engine;
    const Operator& meaning = *registry_.find(layer.type);
    about.bytes = meaning.bytes ? meaning.bytes(layer) : bytes_moved(layer);
    if (meaning.operations) about.operations = meaning.operations(layer);
    for (const auto& command : work.commands) {
      const auto* launch = std::get_if<Recipe::Launch>(&command);
      if (launch != nullptr && std::ranges::count(about.kernels, launch->kernel) == 0)
        about.kernels.push_back(launch->kernel);
    }
  }

  /// Why a layer's formula does not build in a kernel of its own, or nothing if it does.
  std::string error_of_formula(const Layer& layer) const {
    try {
      RecipeWriter writer(device_, options_.form.value_or(form_of(device_)), result_.limits, layer.inputs);
      writer.add_step(layer, elementwise(layer.detail.formula).prepare, {});
      const Recipe recipe = std::move(writer).finish({});
      for (const Recipe::Source& source : recipe.programs) build_quietly(device_, source.text);
      return {};
    } catch (const Error& error) {
      return error.what();
    }
  }

  /// A program holds the formulas of the layers that are fused into its user. If it does not build because of one of
  /// those, the error is that layer's.
  void build(Recipe::Source& source, const graph::Resolved& graph) const try {
    source.program = build_cached(device_, source.text);
  } catch (const Error&) {
    for (Layer fused : std::ranges::find(graph.layers, source.first_user, &Layer::name)->detail.fused) {
      const std::string error = error_of_formula(fused);
      if (error.empty()) continue;
      const std::string formula = std::exchange(fused.detail.formula, "0.0f");
      if (!error_of_formula(fused).empty()) break;  // The device builds no formula at all.
      source.first_user = fused.name;
      throw Error(fmt::format("its formula \"{}\" does not build: {}", formula, error));
    }
    throw;
  }

  void build_programs(const graph::Resolved& graph) {
    std::vector<Recipe::Source*> sources;
    sources.reserve(result_.recipe.programs.size());
    for (Recipe::Source& source : result_.recipe.programs) sources.push_back(&source);
    std::size_t done = 0;
    build_each(
        device_, sources, [&](Recipe::Source& source) { build(source, graph); },
        [&] { report("Building kernels", ++done, sources.size()); });
  }

  const Device& device_;
  const CompileOptions& options_;
  const Registry& registry_;
  std::shared_ptr<Scheduler> scheduler_;
  std::map<std::string, std::size_t> position_;
  Compiled result_;
};

}  // namespace

Compiled compile(const Graph& graph, const Device& device, const CompileOptions& options, const Registry& registry) {
  return Compiler(device, options, registry).run(graph);
}

}  // namespace kernlap::network
