#include "engine/network/compile.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <future>

#include "engine/network/chains.hpp"
#include "engine/network/host_step.hpp"
#include "engine/network/programs.hpp"
#include "engine/network/tuner.hpp"
#include "engine/passes/channels_last.hpp"
#include "engine/passes/choose.hpp"
#include "engine/passes/few_rows.hpp"
#include "engine/passes/fuse.hpp"
#include "engine/passes/merge.hpp"
#include "engine/passes/patterns.hpp"
#include "engine/passes/support.hpp"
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

/// The user's, or else one that is made when a layer first needs it.
std::function<std::shared_ptr<Scheduler>()> scheduler_source(Scheduler* given, const Device& device) {
  if (given != nullptr) return [given] { return std::shared_ptr<Scheduler>(given, [](Scheduler*) {}); };
  return [made = std::async(std::launch::deferred, default_scheduler, device).share()] {
    return std::shared_future(made).get();
  };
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
  /// Of `options`, it uses only `tune` and `progress`.
  Compiler(Target& target, const CompileOptions& options, const std::function<std::shared_ptr<Scheduler>()>& scheduler,
           passes::Resolved stage)
      : target_(target), options_(options), scheduler_(scheduler), stage_(std::move(stage)) {}

  Compiled run(const Registry& registry, bool fuses, bool is_reversed = false) && {
    const auto has_units = [&] { return target_.matrix_units(ops::UnitWork::halves) != ops::MatrixUnits::none; };
    if (fuses) {
      passes::fold_batch_norms(stage_, target_.memo);
      passes::replace_patterns(stage_);
    }
    if (target_.form == KernelForm::gpu) {
      if (fuses) passes::merge_projections(stage_, target_.memo);
      passes::put_channels_last(stage_, has_units);
    }
    passes::choose_implementations(stage_, registry, target_.has_float64);
    passes::fuse_elementwise(stage_, fuses);
    const bool rows_vary =
        target_.form == KernelForm::gpu && passes::use_few_rows(stage_, fuses, is_reversed, has_units);
    Recipe recipe = write_recipe();
    build_programs(recipe);
    if (stage_.asker) note_command(stage_.rows[*stage_.asker], Engine::host);
    stage_.rows.follow_fusions();
    for (Value& output : stage_.outputs) output.constant.reset();
    return {std::move(stage_.inputs), std::move(stage_.states), std::move(stage_.outputs),
            std::move(stage_.asker),  std::move(stage_.rows),   std::move(stage_.warnings),
            std::move(recipe),        std::move(stage_.held),   rows_vary};
  }

 private:
  void report(std::string_view stage, std::size_t done, std::size_t count) const {
    if (options_.progress) options_.progress(stage, done, count);
  }

  Recipe write_recipe() {
    RecipeWriter writer(target_, target_.form, stage_.inputs, stage_.held);
    Tuner tuner(target_, options_.tune);
    std::size_t done = 0;
    for (const passes::Op& op : stage_.ops) {
      try {
        op.meaning->is_view ? writer.add_view(op) : add_step(writer, tuner, op);
      } catch (...) {
        graph::rethrow_for(op);
      }
      report(options_.tune ? "Tuning layers" : "Preparing layers", ++done, stage_.ops.size());
    }
    std::ranges::move(tuner.warnings, std::back_inserter(stage_.warnings));
    return std::move(writer).finish(stage_);
  }

  /// A node counts as one of the host's if any of its parts is.
  static void note_command(passes::Row& row, Engine engine) {
    row.status = LayerInfo::Status::executed;
    row.fused_into.clear();
    row.has_commands = true;
    if (engine == Engine::host) row.engine = engine;
  }

  void add_step(RecipeWriter& writer, Tuner& tuner, const passes::Op& op) {
    const auto fold = [meaning = *op.meaning](const Layer& layer, Scheduler&) {
      return passes::fold_on_host(layer, meaning);
    };
    const auto prepare = [&](Step& step) {
      if (op.engine == Engine::opencl) return op.implementation->prepare(step);
      prepare_on_host(step, op.implementation != nullptr ? *op.implementation : Implementation{.compute = fold},
                      scheduler_());
    };
    const Recipe::Work& work =
        writer.add_step(op, prepare, [&](const auto& candidates) { return tuner.choose(op, prepare, candidates); });

    passes::Row& row = stage_.rows[op.name];
    note_command(row, op.engine);
    row.bytes += op.meaning->bytes ? op.meaning->bytes(op) : bytes_moved(op);
    if (op.meaning->operations) row.operations = row.operations.value_or(0) + op.meaning->operations(op);
    row.depends_on_data |= std::isnan(row.operations.value_or(0));
    if (row.depends_on_data) row.operations.reset();
    for (const auto& command : work.commands) {
      const auto* launch = std::get_if<Recipe::Launch>(&command);
      if (launch != nullptr && std::ranges::count(row.kernels, launch->kernel) == 0)
        row.kernels.push_back(launch->kernel);
    }
  }

  /// Why a layer's formula does not build in a kernel of its own, or nothing if it does.
  std::string error_of_formula(const Layer& layer) const {
    try {
      graph::Memo::Held held;
      RecipeWriter writer(target_, target_.form, layer.inputs, held);
      const passes::Op op{layer};
      writer.add_step(op, elementwise(layer.detail.formula).prepare, {});
      const Recipe recipe = std::move(writer).finish({});
      for (const Recipe::Source& source : recipe.programs) build_quietly(target_.device, source.text);
      return {};
    } catch (const Error& error) {
      return error.what();
    }
  }

  /// A program holds the formulas of the layers that are fused into its user. If it does not build because of one of
  /// those, the error is that layer's.
  void build(Recipe::Source& source) const try { source.program = target_.build(source.text); } catch (const Error&) {
    for (Layer fused : std::ranges::find(stage_.ops, source.first_user, &Layer::name)->detail.fused) {
      const std::string error = error_of_formula(fused);
      if (error.empty()) continue;
      const std::string formula = std::exchange(fused.detail.formula, "0.0f");
      if (!error_of_formula(fused).empty()) break;  // The device builds no formula at all.
      source.first_user = fused.name;
      throw Error(fmt::format("its formula \"{}\" does not build: {}", formula, error));
    }
    throw;
  }

  void build_programs(Recipe& recipe) const {
    std::vector<Recipe::Source*> sources;
    for (Recipe::Source& source : recipe.programs) {
      if (!(source.program = target_.built(source.text))) sources.push_back(&source);
    }
    std::size_t done = 0;
    build_each(
        target_.device, sources, [&](Recipe::Source& source) { build(source); },
        [&] { report("Building kernels", ++done, sources.size()); });
    for (Recipe::Source& source : recipe.programs) std::string().swap(source.text);
  }

  Target& target_;
  const CompileOptions& options_;
  const std::function<std::shared_ptr<Scheduler>()>& scheduler_;
  passes::Resolved stage_;
};

}  // namespace

Planner::Planner(const Graph& graph, std::shared_ptr<Target> target, const CompileOptions& options,
                 const Registry& registry, Types types)
    : target_(std::move(target)),
      source_{graph::Outline(graph), registry, options.on_host, types, target_->limits},
      warnings_(passes::check_support(source_.outline, registry, options.on_host)),
      fuses_(options.fuse),
      scheduler_(scheduler_source(options.scheduler, target_->device)) {}

Compiled Planner::first_stage(const graph::Given& given, const CompileOptions& options, bool is_reversed) const {
  passes::Resolved first;
  passes::resolve(source_, given, target_->memo, [&](passes::Resolved stage) {
    first = std::move(stage);
    return std::nullopt;
  });
  first.warnings.insert(first.warnings.end(), warnings_.begin(), warnings_.end());
  return Compiler(*target_, options, scheduler_, std::move(first)).run(source_.registry, fuses_, is_reversed);
}

Compiled Planner::compile_first(const CompileOptions& options) const {
  Compiled first = first_stage({options.shapes, options.values}, options);
  if (first.rows_vary) first_stage({options.shapes, options.values}, {}, true);
  if (std::string warning = prepare_chains(first.recipe, *target_); !warning.empty())
    first.warnings.push_back(std::move(warning));
  std::ranges::move(target_->warnings(), std::back_inserter(first.warnings));
  return first;
}

Compiled Planner::first_stage(const graph::Given& given) const { return first_stage(given, {}); }

void Planner::later_stages(const graph::Given& given, const std::vector<Tensor>& answers,
                           const std::function<std::optional<Tensor>(Compiled)>& run) const {
  const CompileOptions plain;
  std::size_t passed = 0;
  passes::resolve(source_, given, target_->memo, [&](passes::Resolved stage) -> std::optional<Tensor> {
    if (passed < answers.size()) return answers[passed++];
    return run(Compiler(*target_, plain, scheduler_, std::move(stage)).run(source_.registry, fuses_));
  });
}

}  // namespace kernlap::network
