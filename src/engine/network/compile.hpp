#pragma once

#include "engine/network/recipe.hpp"
#include "engine/passes/resolve.hpp"
#include "kernlap/network.hpp"

namespace kernlap::network {

/// One stage of a run, which any number of executors may share. See passes::Resolved.
struct Compiled {
  std::vector<Value> inputs;
  std::set<std::string> states = {};
  std::vector<Value> outputs = {};
  std::optional<std::string> asker = {};
  passes::Rows rows = {};
  std::vector<std::string> warnings = {};
  Recipe recipe;                ///< With its programs built.
  graph::Memo::Held held = {};  ///< So that other plans find the weights that this one has.
  bool rows_vary = false;       ///< Other plans may need other kernels for its products.
};

/// Turns a graph into stages, for any shapes of its inputs. Thread-safe.
class Planner {
 public:
  /// Throws Error, listing all that is not supported.
  Planner(const Graph& graph, std::shared_ptr<Target> target, const CompileOptions& options, const Registry& registry,
          Types types);

  const Graph& graph() const { return source_.outline.graph; }

  /// The first plan, which reports its progress, and is tuned if the options say so.
  Compiled compile_first(const CompileOptions& options) const;
  /// The first stage of another.
  Compiled first_stage(const graph::Given& given) const;
  /// Gives `run` each stage that follows those which have had `answers`, and goes on with the contents that it reads
  /// back.
  void later_stages(const graph::Given& given, const std::vector<Tensor>& answers,
                    const std::function<std::optional<Tensor>(Compiled)>& run) const;

 private:
  /// See passes::use_few_rows for `is_reversed`.
  Compiled first_stage(const graph::Given& given, const CompileOptions& options, bool is_reversed = false) const;

  const std::shared_ptr<Target> target_;
  const passes::Source source_;
  const std::vector<std::string> warnings_;
  const bool fuses_;
  const std::function<std::shared_ptr<Scheduler>()> scheduler_;
};

}  // namespace kernlap::network
