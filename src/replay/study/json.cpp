#include <cfloat>
#include <cmath>
#include <nlohmann/json.hpp>

#include "replay/study/advice.hpp"
#include "replay/study/facts.hpp"
#include "replay/study/outputs.hpp"

namespace kernlap::replay {
namespace {

using Json = nlohmann::ordered_json;

template <class Value>
Json or_null(const std::optional<Value>& value) {
  return value ? Json(*value) : Json();
}

/// For what is empty or 0 when it is not known.
template <class Value>
Json if_any(const Value& value) {
  return value != Value() ? Json(value) : Json();
}

Json whole(double count) { return count < 9e18 ? Json(std::llround(count)) : Json(count); }

Json mismatch_of(const Mismatch& it) {
  if (it.count == 0) return nullptr;
  return {{"argument", it.argument},
          {"argument_name", if_any(it.argument_name)},
          {"type", it.type},
          {"index", it.index},
          {"captured", it.captured},
          {"replayed", it.replayed},
          {"count", it.count},
          {"elements", it.elements},
          {"largest_error", it.largest_error < DBL_MAX ? Json(it.largest_error) : Json()}};
}

Json row_of(const Study& study, const Trial& trial) {
  const Result& result = trial.result;
  const bool is_compared = !result.has_failed() && study.has_outputs();
  const std::optional<Verdict> verdict = trial.verdict();
  return {{"name", study.launch.kernel},
          {"launch", study.launch.number},
          {"capture", study.file},
          {"device", if_any(result.device.name)},
          {"matches", trial.is_sound() && !is_compared ? Json() : Json(trial.is_sound())},
          {"bit_for_bit", is_compared ? Json(result.comparison.is_exact) : Json()},
          {"repeats_differ", result.has_failed() ? Json() : Json(!result.between_repeats.is_exact)},
          {"mismatch", mismatch_of((trial.differs() ? result.comparison : result.between_repeats).mismatch)},
          {"error", if_any(result.error)},
          {"log", if_any(result.log)},
          {"median_ns", or_null(trial.median())},
          {"original_ns", or_null(study.original)},
          {"global_size", trial.variant.global_size},
          {"local_size", if_any(trial.local_size())},
          {"options", trial.variant.options},
          {"baseline_ns", or_null(trial.rival_median())},
          {"verdict", verdict ? Json(verdict->word) : Json()},
          {"ratio", verdict ? Json(verdict->ratio) : Json()},
          {"interval", verdict ? Json::array({verdict->lowest, verdict->highest}) : Json()},
          {"operations", nullptr},
          {"bytes", nullptr}};
}

void add_limits(Json& row, const Study& study) {
  if (const Result* counts = study.counts()) {
    row.update({{"operations", whole(counts->operations)},
                {"bytes", whole(counts->bytes)},
                {"estimated", counts->items_simulated < study.items()}});
  }
  if (study.inspection) {
    const KernelNeeds& needs = study.needs();
    const std::optional<Occupancy> held = study.occupancy();
    row.update({{"peak_operations_per_second", if_any(study.inspection->peak_operations)},
                {"peak_bytes_per_second", if_any(study.inspection->peak_bytes)},
                {"registers", if_any(needs.registers)},
                {"spill_bytes", needs.registers > 0 ? Json(needs.spill_bytes) : if_any(needs.spill_bytes)},
                {"private_bytes", needs.private_bytes},
                {"local_bytes", needs.local_bytes},
                {"occupancy", held ? Json(held->share) : Json()}});
  }
  if (const Result* source = study.line_source()) {
    row["lines_estimated"] = !study.has_measured_lines();
    for (const LineCounts& line : source->lines) {
      if (line.line == 0) continue;
      row["lines"].push_back({{"file", line.file},
                              {"line", line.line},
                              {"executions", whole(line.executions)},
                              {"active", study.active_share(line)},
                              {"requests", whole(line.requests)},
                              {"sectors", whole(line.sectors)}});
    }
  }
  row["advice"] = Json::array();
  for (const Advice& advice : advice_for(study))
    row["advice"].push_back(
        {{"kind", advice.kind}, {"file", if_any(advice.file)}, {"line", if_any(advice.line)}, {"text", advice.text}});
}

}  // namespace

void write_json(std::ostream& out, std::span<const Study> studies) {
  Json rows = Json::array();
  Json warnings = Json::array();
  for (const Study& study : studies) {
    if (study.changes_nothing()) warnings.push_back(study.title() + ' ' + std::string(kChangesNothing));
    for (const Trial& trial : study.trials) {
      rows.push_back(row_of(study, trial));
      if (&trial == &study.trial()) add_limits(rows.back(), study);
    }
    for (const auto& [result, what] : {std::pair(&study.counting, "counted"),
                                       {&study.inspection, "fully inspected"},
                                       {&study.checking, "checked"}}) {
      if (*result && (*result)->has_failed())
        warnings.push_back(study.title() + " was not " + what + ", because " + (*result)->error + "." +
                           ((*result)->log.empty() ? "" : "\n" + (*result)->log));
    }
  }
  const Study* first = first_mismatch(studies);
  const Json document{{"rows", rows},
                      {"first_mismatch", first != nullptr ? Json(first->launch.kernel) : Json()},
                      {"warnings", warnings}};
  out << document.dump(2, ' ', true, Json::error_handler_t::replace) << '\n';
}

}  // namespace kernlap::replay
