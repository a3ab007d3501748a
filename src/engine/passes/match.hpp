// Finding the ops that make up a pattern, from its last one backwards, and putting others in their place.
#pragma once

#include "engine/kernels/shapes.hpp"
#include "engine/passes/resolved.hpp"

namespace kernlap::passes {

/// A tensor times a known number.
struct Scaled {
  const Value* value = nullptr;
  double factor = 1;
};

/// One attempt, at one root.
class Match {
 public:
  /// `pass` tells the tensors that it adds from those of other passes.
  Match(const std::unordered_map<std::string, const Op*>& makers, const Op& root, const char* pass = "pattern")
      : makers_(makers), members_{&root}, pass_(pass) {}

  const Op& root() const { return *members_.front(); }
  const Value& result() const { return root().outputs.front(); }
  const std::vector<const Op*>& members() const { return members_; }

  /// Null for an input, a constant, and what no pattern may take.
  const Op* maker(const Value& value) const;
  /// The maker of `value`, which becomes a member, if it is of that type.
  const Op* take(const Value& value, std::string_view type);
  /// Takes a Mul or Div by a known number. Without one, it gives `value` itself.
  Scaled take_scaling(const Value& value);
  void add_member(const Op& op) { members_.push_back(&op); }

  /// Tries `attempt` on the operands of `op`, if there is one, in both orders. A failed try takes no members.
  bool either_way(const Op* op, const std::function<bool(const Value&, const Value&)>& attempt);

  /// Adds a built-in op to those that replace the members, and gives its output.
  Value add(const std::string& type, std::vector<Value> inputs, Attributes attributes = {});
  /// The same for the one that gives the root's result.
  bool finish(const std::string& type, std::vector<Value> inputs, Attributes attributes = {});

  std::vector<Op> replacement;

 private:
  const std::unordered_map<std::string, const Op*>& makers_;
  std::vector<const Op*> members_;
  const char* pass_;
};

std::optional<double> known_number(const Value& value);
/// To within the rounding of the value's type.
bool is_number(const Value& value, double number);
inline bool is_same(const Value& a, const Value& b) { return !a.constant && a.name == b.name && a.type == b.type; }

// The patterns.
bool match_attention(Match& match);
bool match_gelu(Match& match);
bool match_layer_norm(Match& match);
bool match_rms_norm(Match& match);
bool match_rotary(Match& match);

/// Has each attention read and write through the transposes and slices around it, and take in its operands' factors.
void absorb_into_attention(Resolved& stage);

std::unordered_map<std::string, const Op*> makers_in(const Resolved& stage);

}  // namespace kernlap::passes
