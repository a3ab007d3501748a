#include "network/compile.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <future>
#include <thread>

#include "base/query.hpp"
#include "cl/program_cache.hpp"
#include "graph/fuse.hpp"
#include "graph/layer.hpp"
#include "network/choose.hpp"
#include "network/host_step.hpp"

namespace kernlap::network {
namespace {

/// Oclgrind claims to be every type of device. It runs commands inside clFlush, and is not thread-safe.
bool is_simulator(const Device& device) {
  return device.info().is_gpu &&
         (query<cl_device_type>(clGetDeviceInfo, device.get(), CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU) != 0;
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
  std::ranges::for_each(layer.fused, add_inputs);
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
    graph::Resolved graph =
        graph::resolve(source, registry_.operators(), {options_.shapes, options_.values}, result_.limits);
    for (auto& [name, type, inputs, outputs] : graph.nodes)
      info(name) = {.name = name, .type = type, .inputs = std::move(inputs), .outputs = std::move(outputs)};
    for (const std::string& name : options_.on_host) {
      if (!position_.contains(name)) throw Error(fmt::format("there is no node named '{}' to run on the host", name));
    }
    if (options_.fuse) note(graph::fold_batch_norms(graph, options_.on_host));
    const Choices choices = choose_implementations(graph, registry_, options_.on_host);
    if (options_.fuse) note(graph::fuse_elementwise(graph, takers(choices)));
    write_recipe(graph, choices);
    build_programs();
    result_.inputs = std::move(graph.inputs);
    for (const Value& output : graph.outputs) result_.outputs.push_back({output.name, output.type});
    result_.warnings = std::move(graph.warnings);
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
      if (key.engine == Engine::opencl && key.layout == Layout::row_major && implementation.takes_fused)
        names.insert(name);
    }
    return names;
  }

  void write_recipe(const graph::Resolved& graph, const Choices& choices) {
    RecipeWriter writer(device_, options_.form.value_or(form_of(device_)), result_.limits, graph.inputs);
    std::size_t done = 0;
    for (const Layer& layer : graph.layers) {
      try {
        choices.contains(layer.name) ? add_step(writer, layer, *choices.at(layer.name)) : writer.add_view(layer);
      } catch (...) {
        graph::rethrow_for(layer);
      }
      report("Preparing layers", ++done, graph.layers.size());
    }
    result_.recipe = std::move(writer).finish(graph);
  }

  void add_step(RecipeWriter& writer, const Layer& layer, const Entry& entry) {
    const bool is_host = entry.first.engine == Engine::host;
    if (is_host && !scheduler_) scheduler_ = is_simulator(device_) ? make_inline_scheduler() : make_tbb_scheduler();
    const Recipe::Work& work = writer.add_step(layer, [&](Step& step) {
      is_host ? prepare_on_host(step, entry.second, scheduler_) : entry.second.prepare(step);
    });

    LayerInfo& about = info(layer.name);
    about.type = layer.type;
    about.status = LayerInfo::Status::executed;
    about.engine = entry.first.engine;
    const Operator& meaning = registry_.operators().at(layer.type);
    about.bytes = meaning.bytes ? meaning.bytes(layer) : bytes_moved(layer);
    if (meaning.operations) about.operations = meaning.operations(layer);
    for (const auto& command : work.commands) {
      const auto* launch = std::get_if<Recipe::Launch>(&command);
      if (launch != nullptr && std::ranges::count(about.kernels, launch->kernel) == 0)
        about.kernels.push_back(launch->kernel);
    }
  }

  /// On several threads for a GPU. The CPU drivers build one program at a time anyway.
  void build_programs() {
    std::vector<Recipe::Source>& programs = result_.recipe.programs;
    std::atomic<std::size_t> next{0};
    std::mutex mutex;
    std::size_t done = 0;
    const auto work = [&] {
      for (std::size_t index = next++; index < programs.size(); index = next++) {
        try {
          programs[index].program = build_cached(device_, programs[index].text);
        } catch (const Error& error) {
          next = programs.size();
          throw Error(fmt::format("node '{}': {}", programs[index].first_user, error.what()));
        }
        const std::lock_guard lock(mutex);
        report("Building kernels", ++done, programs.size());
      }
    };
    const std::size_t threads = is_real_gpu(device_) ? std::thread::hardware_concurrency() : 1;
    std::vector<std::future<void>> helpers;
    while (helpers.size() + 1 < std::min(threads, programs.size()))
      helpers.push_back(std::async(std::launch::async, work));
    work();
    for (std::future<void>& helper : helpers) helper.get();
  }

  const Device& device_;
  const CompileOptions& options_;
  const Registry& registry_;
  std::shared_ptr<Scheduler> scheduler_;
  std::map<std::string, std::size_t> position_;
  Compiled result_;
};

}  // namespace

bool is_real_gpu(const Device& device) { return device.info().is_gpu && !is_simulator(device); }

Compiled compile(const Graph& graph, const Device& device, const CompileOptions& options, const Registry& registry) {
  return Compiler(device, options, registry).run(graph);
}

}  // namespace kernlap::network
