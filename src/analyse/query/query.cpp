#include "analyse/query/query.hpp"

#include <sstream>

#include "analyse/export/json.hpp"
#include "analyse/query/words.hpp"
#include "base/time_text.hpp"
#include "kernlap/error.hpp"

namespace kernlap::query {
namespace {

template <class Value>
Value chosen(const Options& options, std::string_view key, const Words<Value>& choices, Value otherwise = {}) {
  std::vector<std::string> words(choices.size());
  std::ranges::transform(choices, words.begin(), &Words<Value>::value_type::first);
  const std::optional<std::size_t> position = options.choice(key, words);
  return position ? choices[*position].second : otherwise;
}

analysis::Selection selection_in(const Options& options) {
  const auto time = [&](const char* key) {
    const std::optional<std::string> text = options.last(key);
    return text ? std::optional(parse_time(key, *text)) : std::nullopt;
  };
  return {time("from"), time("to"), chosen(options, "phase", kPhases)};
}

analysis::Split split_in(const Options& options, const std::vector<std::string>& allowed) {
  std::vector<std::string> words = options.all("split");
  for (std::string& word : words) word = allowed[Options::position_in(allowed, word, "split")];
  return split_of(words);
}

std::vector<std::string> keys_of(const analysis::Table& table) {
  std::vector<std::string> keys(table.columns.size());
  std::ranges::transform(table.columns, keys.begin(), &analysis::Column::key);
  return keys;
}

std::string json_of(const auto&... parts) {
  std::ostringstream text;
  exporter::write_json(text, parts...);
  return std::move(text).str();
}

}  // namespace

Answer report(const timeline::Source& source, const Options::Pairs& pairs) {
  const Options options(pairs, {"by", "split", "from", "to", "phase"});
  const auto overview = analysis::overview_gatherer();
  const auto rows =
      report_gatherer(chosen(options, "by", kSubjects, analysis::Subject::kernel), split_in(options, kReportSplits));
  analysis::Survey(source, selection_in(options)).feed({overview.get(), rows.get()});
  const analysis::Report result = rows->finish();
  return {json_of(overview->finish(), result), {{"rows", keys_of(result.table)}}};
}

Answer explain(const timeline::Source& source, const Options::Pairs& pairs) {
  const Options options(pairs, {"what-if", "from", "to", "phase"});
  std::vector<analysis::WhatIf> what_ifs;
  std::ranges::transform(options.all("what-if"), std::back_inserter(what_ifs), parse_what_if);
  const analysis::Survey survey(source, selection_in(options));
  const analysis::Explanation result = analysis::explain(survey, what_ifs);
  return {json_of(survey, result, false),
          {{"phases", keys_of(result.phases)},
           {"account", keys_of(result.account)},
           {"idle", keys_of(result.idle)},
           {"findings", keys_of(result.findings)},
           {"iterations", keys_of(result.iterations)},
           {"devices", keys_of(result.devices)},
           {"critical_path_totals", keys_of(result.path_totals)}}};
}

Answer diff(const std::vector<const timeline::Source*>& before, const std::vector<const timeline::Source*>& after,
            const Options::Pairs& pairs) {
  const Options options(pairs, {"by", "split", "per", "from", "to", "phase"});
  const auto summaries = [&](const std::vector<const timeline::Source*>& side) {
    if (side.empty()) throw Error("a comparison needs a trace on each side");
    std::vector<analysis::RunSummary> runs;
    runs.reserve(side.size());
    for (const timeline::Source* source : side) {
      runs.push_back(analysis::summarise_run(analysis::Survey(*source, selection_in(options)),
                                             chosen(options, "by", kSubjects, analysis::Subject::kernel),
                                             split_in(options, kDiffSplits)));
    }
    return runs;
  };
  const analysis::Comparison result =
      analysis::compare(summaries(before), summaries(after), chosen(options, "per", kUnitsOfWork));
  return {json_of(result), {{"rows", keys_of(result.table)}}};
}

}  // namespace kernlap::query
