#include "engine/network/layer_facts.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "engine/units/instructions.hpp"
#include "runtime/scope/scope_stack.hpp"
#include "trace/facts.hpp"

namespace kernlap::network {
namespace {

std::string listed(const std::vector<TensorType>& types) {
  std::vector<std::string> texts;
  texts.reserve(types.size());
  for (const TensorType& type : types) texts.push_back(type.text());
  return fmt::format("{}", fmt::join(texts, ", "));
}

}  // namespace

void note_layer_facts(const passes::Rows& rows) {
  namespace fact = trace::fact;
  for (const passes::Row& layer : rows.all()) {
    Scope scope = ScopeStack::untimed(layer.name);
    scope.set(fact::kType, layer.type)
        .set(fact::kInputs, listed(layer.inputs))
        .set(fact::kOutputs, listed(layer.outputs));
    if (!layer.module.empty()) scope.set(fact::kModule, layer.module);
    if (!layer.within.empty()) scope.set(fact::kWithin, layer.within).set(fact::kRuns, std::to_string(layer.runs));
    switch (layer.status) {
      case LayerInfo::Status::optimised_out: scope.set(fact::kStatus, fact::kOptimisedOut); break;
      case LayerInfo::Status::fused:
        scope.set(fact::kStatus, fact::kFused).set(fact::kFusedInto, layer.fused_into);
        break;
      case LayerInfo::Status::executed:
        scope.set(fact::kStatus, fact::kExecuted);
        if (!layer.has_commands) break;
        if (!layer.depends_on_data) scope.set(fact::kBytes, std::to_string(layer.bytes));
        scope.set(fact::kEngine, layer.engine == Engine::host ? "host" : "opencl");
        if (layer.operations) scope.set(fact::kOperations, fmt::format("{:.0f}", *layer.operations));
        for (const std::string& kernel : layer.kernels) {
          if (const std::string units = ops::units_of_kernel(kernel); !units.empty()) scope.set(fact::kUnits, units);
        }
    }
  }
}

}  // namespace kernlap::network
