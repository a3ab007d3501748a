// Attention reads and writes through strides, so the layers that only move its operands and its result need not run.
#include "engine/kernels/remap.hpp"
#include "engine/ops/attention.hpp"
#include "engine/ops/built_in.hpp"
#include "engine/passes/match.hpp"

namespace kernlap::passes {
namespace {

using ops::Attention;
using ops::Remap;

/// An operand's four axes, as they lie in some tensor.
struct Placement {
  std::array<std::int64_t, 4> sizes;
  std::array<std::int64_t, 4> strides;
  std::int64_t start = 0;

  Placement(const Attention& form, std::size_t operand)
      : sizes{form.batch, operand % 3 == 0 ? form.heads : form.key_heads, operand % 3 == 0 ? form.queries : form.keys,
              operand < 2 ? form.size : form.value_size},
        strides{form.strides[operand][0], form.strides[operand][1], form.strides[operand][2], 1} {}

  bool is_usable() const { return sizes[3] == 1 || strides[3] == 1; }

  void give_to(Attention& form, std::size_t operand) const {
    std::copy_n(strides.begin(), 3, form.strides[operand].begin());
    form.starts[operand] = start;
  }

  /// Moves from a tensor to the one that `remap` makes it of. False if an axis would come apart.
  bool cross(const Remap& remap) {
    const std::vector<Remap::Axis> from = ops::simplified(remap).axes;
    if (std::ranges::any_of(from, [](const Remap::Axis& axis) { return !axis.picks.empty() || axis.stride < 0; }))
      return false;
    const std::vector<Remap::Axis> here = ops::whole(Remap{0, from}.shape()).axes;
    Placement moved = *this;
    moved.start = remap.start;
    moved.strides = {};
    std::size_t placed = std::ranges::count(sizes, 1);
    for (std::size_t axis = 0; axis < here.size(); ++axis) {
      const std::int64_t first = start / here[axis].stride % here[axis].size;
      std::int64_t last = first;
      moved.start += first * from[axis].stride;
      for (std::size_t own = 0; own < sizes.size(); ++own) {
        const std::int64_t step = strides[own] / here[axis].stride;
        if (sizes[own] == 1 || strides[own] % here[axis].stride != 0 || step >= here[axis].size ||
            (step == 0 && axis > 0))
          continue;
        moved.strides[own] = step * from[axis].stride;
        last += step * (sizes[own] - 1);
        ++placed;
      }
      if (last >= here[axis].size) return false;
    }
    *this = moved;
    return placed == sizes.size();
  }
};

using Makers = std::unordered_map<std::string, std::pair<const Op*, std::size_t>>;

/// For each tensor that is a remap of another: its op, and which of that one's outputs it is.
Makers remaps_in(const Resolved& stage) {
  Makers remaps;
  for (const Op& op : stage.ops) {
    for (std::size_t output = 0; op.is_plain && op.definition->remap && output < op.outputs.size(); ++output)
      remaps[op.outputs[output].name] = {&op, output};
  }
  return remaps;
}

bool is_reshape(const Op& op) { return op.meaning->is_view && op.inputs[0].type.data == op.outputs.front().type.data; }

void absorb_operand(Match match, const Makers& remaps, Op& attention, Attention& form, std::size_t operand,
                    Rows& rows) {
  Placement placement(form, operand);
  double scale = form.scale;
  for (Value value = attention.inputs[operand]; !value.constant;) {
    const Op* maker = match.maker(value);
    if (maker != nullptr && is_reshape(*maker)) {
      value = maker->inputs[0];
    } else if (const auto found = remaps.find(value.name); found != remaps.end()) {
      const auto [mover, output] = found->second;
      const std::optional<Remap> remap = mover->definition->remap(*mover, output);
      if (!remap || !placement.cross(*remap)) return;
      match.add_member(*mover);
      value = mover->inputs[0];
    } else if (const Scaled scaled = operand < 2 ? match.take_scaling(value) : Scaled{&value}; scaled.value != &value) {
      value = *scaled.value;
      scale *= scaled.factor;
    } else {
      return;
    }
    if (!placement.is_usable()) continue;
    attention.inputs[operand] = value;
    placement.give_to(form, operand);
    form.scale = scale;
    for (const Op* member : match.members()) rows.note_fused(member->name, attention.name);
  }
}

/// What makes a Transpose's input of its output.
Remap undoing(const Op& transpose) {
  Remap remap = ops::whole(transpose.shape(0));
  Shape reversed = ops::first_axes(remap.axes.size());
  std::ranges::reverse(reversed);
  const Remap after = ops::whole(transpose.outputs.front().type.shape);
  for (std::size_t position = 0;
       const std::size_t axis : ops::distinct_axes(transpose.integers("perm", reversed), reversed.size()))
    remap.axes[axis] = after.axes[position++];
  return remap;
}

/// The Transpose then only reshapes.
void absorb_result(Resolved& stage, Readers& readers, const Op& attention, Attention& form) {
  Placement placement(form, 3);
  for (const Op* last = &attention;;) {
    const std::set<std::size_t>& next = readers.of(last->outputs.front());
    if (next.size() != 1 || *next.begin() == stage.ops.size()) return;
    Op& reader = stage.ops[*next.begin()];
    last = &reader;
    if (is_reshape(reader)) continue;
    if (!reader.is_plain || reader.type != "Transpose" || !placement.cross(undoing(reader)) || !placement.is_usable())
      return;
    placement.give_to(form, 3);
    reader.definition = &ops::definition_of(ops::definitions(), "Reshape");
    reader.meaning = &reader.definition->meaning;
    reader.type = reader.definition->type;
    return stage.rows.note_fused(reader.name, attention.name);
  }
}

}  // namespace

void absorb_into_attention(Resolved& stage) {
  const auto makers = makers_in(stage);
  const Makers remaps = remaps_in(stage);
  Readers readers(stage);
  for (Op& op : stage.ops) {
    if (op.type != Attention::kType || op.is_on_host) continue;
    Attention form = Attention::of(op);
    if (form.keys == 0) continue;
    for (const std::size_t operand : {0, 1, 2})
      absorb_operand(Match(makers, op), remaps, op, form, operand, stage.rows);
    absorb_result(stage, readers, op, form);
    op.attributes = form.attributes();
  }
  stage.prune();
}

}  // namespace kernlap::passes
