#include "engine/ops/attention.hpp"

#include <cmath>
#include <cstring>

#include "engine/kernels/remap.hpp"
#include "engine/ops/built_in.hpp"
#include "engine/units/instructions.hpp"

namespace kernlap::ops {
namespace {

constexpr std::string_view kAttentionRowsSource =
#include "attention_rows.cl.inc"
    ;
constexpr std::string_view kAttentionCpuSource =
#include "attention_cpu.cl.inc"
    ;
constexpr std::string_view kAttentionFewSource =
#include "attention_few.cl.inc"
    ;
constexpr std::string_view kAttentionGpuSource =
#include "attention_gpu.cl.inc"
    ;
constexpr std::string_view kAttentionUnitsSource =
#include "attention_units.cl.inc"
    ;

void infer_attention(Layer& layer) {
  const Attention form = Attention::of(layer);
  if (layer.has_input(3)) expansion(layer.shape(3), {form.batch, form.heads, form.queries, form.keys});
  set_result(layer, {form.batch, form.heads, form.queries, form.value_size});
}

/// Of the keys that may be seen, where a causal mask says which. NaN if only the data tell.
double attention_operations(const Layer& layer) {
  const Attention form = Attention::of(layer);
  if (layer.has_input(4)) return NAN;
  double pairs = 0;
  for (std::int64_t query = 0; query < form.queries; ++query) {
    const std::int64_t seen = form.is_causal ? std::min(form.past + query + 1, form.keys) : form.keys;
    pairs += static_cast<double>(form.is_causal && form.window > 0 ? std::min(seen, form.window) : seen);
  }
  return 2 * pairs * static_cast<double>(form.batch * form.heads * (form.size + form.value_size));
}

void describe_attention(KernelCall& call, const Attention& form) {
  const Layer& layer = call.step().layer();
  call.define("SIZE", form.size).define("VALUE_SIZE", form.value_size).define("SHARING", form.heads / form.key_heads);
  call.define("IS_CAUSAL", form.is_causal).define("IS_CAPPED", form.cap > 0);
  using enum Attention::Zero;
  call.define("IS_ZERO(total)", form.zero_for == nan      ? "!(total > 0)"
                                : form.zero_for == no_key ? "(total == 0)"
                                                          : "false");
  call.define("REPLACES(bias)", form.low_bias_replaces ? fmt::format("(bias < {:e}f)", Attention::kMasked) : "0");
  call.define("HAS_BIAS", layer.has_input(3)).define("HAS_LAST_KEYS", layer.has_input(4));
  call.scalar("SCALE", static_cast<float>(form.scale));
  call.scalar("CAP", static_cast<float>(form.cap));
  for (const auto& [name, value] : {std::pair("KEY_HEADS", form.key_heads),
                                    {"QUERIES", form.queries},
                                    {"KEYS", form.keys},
                                    {"PAST", form.past},
                                    {"WINDOW", form.window > 0 ? form.window : form.keys + form.queries + form.past}}) {
    call.size(name, value);
  }
  for (std::size_t operand = 0; operand < form.strides.size(); ++operand) {
    const std::string name(1, "qkvy"[operand]);
    operand < 3 ? call.input(name, input_array(call.step(), operand)) : call.output(name, result_array(call.step()));
    call.size(name + "_first", form.starts[operand]);
    for (std::size_t axis = 0; axis < 3; ++axis)
      call.size(fmt::format("{}_stride{}", name, axis), form.strides[operand][axis]);
  }
  if (layer.has_input(3)) {
    call.input("bias", input_array(call.step(), 3));
    for (int axis = 0;
         const Remap::Axis& along : expansion(layer.shape(3), {form.batch, form.heads, form.queries, form.keys}).axes)
      call.size(fmt::format("bias_stride{}", axis++), along.stride);
  }
  if (layer.has_input(4)) call.input("last_keys", input_array(call.step(), 4));
  call.add_function(kAttentionRowsSource);
}

/// Whether every head of every operand begins and ends at a multiple of `count` elements.
bool is_aligned(const Attention& form, std::int64_t count) {
  Shape sizes{form.size, form.value_size};
  sizes.insert(sizes.end(), form.starts.begin(), form.starts.end());
  for (const Attention::Strides& strides : form.strides) sizes.insert(sizes.end(), strides.begin(), strides.end());
  return std::ranges::all_of(sizes, [&](std::int64_t size) { return size % count == 0; });
}

MatrixUnits units_that_suit(Step& step, const Attention& form) {
  constexpr std::int64_t kLargestHead = 128;
  const bool suits = std::max(form.size, form.value_size) <= kLargestHead && is_aligned(form, 8) &&
                     std::ranges::all_of(std::span(step.layer().inputs).first(3),
                                         [](const Value& input) { return input.type.data == DataType::float16; });
  return suits ? KernelStep::of(step).matrix_units(UnitWork::attention) : MatrixUnits::none;
}

void launch_on_units(Step& step, const Attention& form, MatrixUnits units) {
  constexpr std::int64_t kRows = 64;
  KernelCall call(step, "attention_" + units_name(units, UnitWork::attention));
  describe_attention(call, form);
  call.add_function(instructions_for(units, DataType::float16, DataType::float16));
  call.define("TILE_KEYS", form.size + form.value_size > 128 ? 32 : 64);  // Two stages fit in 48 KB.
  call.launch(kAttentionUnitsSource,
              divide_up(form.queries * (form.heads / form.key_heads), kRows) * form.batch * form.key_heads, 2 * kRows);
}

void launch_for_few_queries(Step& step, const Attention& form) {
  constexpr std::int64_t kGroupSize = 128;
  KernelCall call(step, "attention_few");
  describe_attention(call, form);
  std::int64_t lanes = 4;
  while (lanes * 8 < std::max(form.size, form.value_size)) lanes *= 2;
  call.define("LANES", lanes);
  call.launch(kAttentionFewSource, form.batch * form.heads * form.queries, kGroupSize);
}

void prepare_for_halves(Step& step, const Attention& form, MatrixUnits units) {
  KernelStep& own = KernelStep::of(step);
  std::function<void(Step&)> chosen = [&](Step& given) { launch_on_units(given, form, units); };
  std::function<void(Step&)> other = [&](Step& given) { launch_for_few_queries(given, form); };
  // The units take sixteen rows at a time.
  if (form.queries * (form.heads / form.key_heads) <= 8) std::swap(chosen, other);
  if (own.variation() != Variation::none) own.build_ahead(other);
  chosen(step);
}

void prepare_attention(Step& step) {
  constexpr std::int64_t kCpuRows = 32;
  const Attention form = Attention::of(step.layer());
  if (const MatrixUnits units = units_that_suit(step, form); units != MatrixUnits::none)
    return prepare_for_halves(step, form, units);
  KernelCall call(step, "attention");
  describe_attention(call, form);
  const std::int64_t rows = form.queries * (form.heads / form.key_heads);
  if (!call.is_for_gpu())
    return call.define("ITEM_ROWS", kCpuRows)
        .launch(kAttentionCpuSource, divide_up(rows, kCpuRows), 1, form.batch * form.key_heads);

  const std::int64_t matrices = form.batch * form.key_heads;
  std::int64_t lanes = form.value_size > 32 ? 16 : 8;
  std::int64_t group = std::min<std::int64_t>(128, largest_group(step));
  // With enough rows to fill the device anyway, each work-item takes several, and reads less for each.
  std::int64_t item_rows = call.varies() ? 2 : 4;
  while (!call.varies() && item_rows > 1 && rows * matrices * 3 < 2 * compute_units(step) * group / lanes * item_rows)
    item_rows /= 2;
  std::int64_t keys = 64;
  const auto tile_rows = [&] { return group / lanes * item_rows; };
  const auto floats = [&] {
    const std::int64_t pitch = round_up(form.size, 4) + 4;
    return tile_rows() * (pitch + lanes) + keys * round_up(form.value_size, 4) +
           std::max(keys * pitch, tile_rows() * (keys + 4));
  };
  while (floats() * 4 + 256 > local_memory(step) && lanes > 4) {
    (keys > lanes ? keys : item_rows > 1 ? item_rows : group > 2 * lanes ? group : lanes) /= 2;
  }
  call.define("LANES", lanes)
      .define("ITEM_ROWS", item_rows)
      .define("TILE_KEYS", keys)
      .define("IN_QUADS", is_aligned(form, 4));
  call.launch(kAttentionGpuSource, divide_up(rows, tile_rows()) * matrices, group);
}

}  // namespace

void Attention::fit(const Shape& query, const Shape& key, const Shape& value) {
  require(query.size() == 4 && key.size() == 4 && value.size() == 4 && key[0] == query[0] && key[3] == query[3] &&
              std::equal(key.begin(), key.begin() + 3, value.begin()) && key[1] > 0 && query[1] % key[1] == 0,
          "its queries of {}, keys of {} and values of {} do not suit each other", text_of(query), text_of(key),
          text_of(value));
  std::tie(batch, heads, queries, size) = std::tuple(query[0], query[1], query[2], query[3]);
  std::tie(key_heads, keys, value_size) = std::tuple(key[1], key[2], value[3]);
  const auto row_major = [](const Shape& shape) { return Strides{product(shape, 1), product(shape, 2), shape[3]}; };
  strides = {row_major(query), row_major(key), row_major(value), row_major({batch, heads, queries, value_size})};
}

bool Attention::has_kernel(DataType data) const {
  return is_real(data) && data != DataType::float64 && size > 0 && std::max(size, value_size) <= kLargestHead;
}

Attention Attention::of(const Layer& layer) {
  Attention form;
  std::memcpy(&form, std::get<Tensor>(layer.attributes.at("form")).bytes().data(), sizeof form);
  return form;
}

Attributes Attention::attributes() const {
  return {{"form", Tensor::of_bytes({DataType::uint8, {sizeof *this}}, std::as_bytes(std::span(this, 1)))}};
}

void add_attention_kernels(Definitions& all) {
  all.push_back({Attention::kType,
                 "",
                 {.infer = infer_attention, .operations = attention_operations},
                 {.prepare = prepare_attention}});
}

}  // namespace kernlap::ops
