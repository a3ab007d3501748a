#include "engine/passes/patterns.hpp"

#include "engine/passes/match.hpp"

namespace kernlap::passes {
namespace {

struct Pattern {
  const char* type;  ///< For its row.
  bool (*match)(Match&);
};
constexpr auto kPatterns = std::to_array<Pattern>({{"LayerNormalization", match_layer_norm},
                                                   {"RMSNormalization", match_rms_norm},
                                                   {"Gelu", match_gelu},
                                                   {"RotaryEmbedding", match_rotary},
                                                   {"Attention", match_attention}});

/// Otherwise some of its work would be done twice.
bool is_closed(const Match& match, const Resolved& stage, Readers& readers) {
  return std::ranges::all_of(std::span(match.members()).subspan(1), [&](const Op* member) {
    return std::ranges::all_of(readers.of(member->outputs.front()), [&](std::size_t reader) {
      return std::ranges::count(match.members(), stage.ops.data() + reader) > 0;
    });
  });
}

void describe(Rows& rows, const Match& match, const char* type) {
  const std::string& name = match.root().name;
  for (const Op* member : match.members()) rows.note_fused(member->name, name);
  rows[name].type = type;
  rows[name].inputs.clear();
  for (const Value& input : match.replacement.back().inputs) {
    if (input) rows[name].inputs.push_back(input.type);
  }
}

}  // namespace

void replace_patterns(Resolved& stage) {
  const auto makers = makers_in(stage);
  Readers readers(stage);
  std::vector<Op> result;
  for (const Op& op : stage.ops) {
    const DataType data = op.outputs.front().type.data;
    const auto replaces = [&](const Pattern& pattern) {
      Match match(makers, op);
      if (!pattern.match(match) || !is_closed(match, stage, readers)) return false;
      describe(stage.rows, match, pattern.type);
      std::ranges::move(match.replacement, std::back_inserter(result));
      return true;
    };
    const bool may_match = op.is_plain && op.is_whole_node && graph::is_real(data) && data != DataType::float64;
    if (!may_match || std::ranges::none_of(kPatterns, replaces)) result.push_back(op);
  }
  stage.ops = std::move(result);
  stage.prune();
  absorb_into_attention(stage);
}

}  // namespace kernlap::passes
