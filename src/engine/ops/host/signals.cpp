// Fourier transforms, windows and mel filters.
#include <complex>
#include <numbers>

#include "engine/ops/built_in.hpp"

namespace kernlap::ops {
namespace {

using Complex = std::complex<double>;
constexpr double kTurn = 2 * std::numbers::pi;

/// Cooley and Tukey's, by the smallest factor of the length. `roots` are the powers of the whole length's root of one.
void fourier(const Complex* x, std::size_t stride, std::span<Complex> y, const std::vector<Complex>& roots) {
  if (y.size() == 1) return void(y[0] = *x);
  std::size_t factor = 2;
  while (y.size() % factor != 0) ++factor;
  const std::size_t part = y.size() / factor;
  for (std::size_t index = 0; index < factor; ++index)
    fourier(x + index * stride, stride * factor, y.subspan(index * part, part), roots);
  std::vector<Complex> column(factor);
  for (std::size_t first = 0; first < part; ++first) {
    for (std::size_t index = 0; index < factor; ++index) column[index] = std::exchange(y[index * part + first], 0);
    for (std::size_t at = first; at < y.size(); at += part) {
      for (std::size_t index = 0; index < factor; ++index)
        y[at] += column[index] * roots[at * index * stride % roots.size()];
    }
  }
}

struct Spectrum {
  explicit Spectrum(const Layer& layer)
      : is_inverse(layer.integer("inverse", 0) != 0), is_half(layer.integer("onesided", 0) != 0) {
    const Shape& shape = layer.shape(0);
    require(shape.size() >= 2 && (shape.back() == 1 || shape.back() == 2), "its input is {}, and must end in 1 or 2",
            text_of(shape));
    const auto number = [&](std::size_t input) { return list_in(layer.known(input).reshaped({})).front(); };
    axis = axis_in(layer.has_input(2) ? number(2) : layer.integer("axis", layer.opset < 20 ? 1 : -2), shape.size());
    length = layer.has_input(1) ? number(1) : is_inverse && is_half ? 2 * (shape[axis] - 1) : shape[axis];
    require(axis + 1 < shape.size() && length > 0, "it has no signal along axis {}", axis);
  }

  bool is_inverse;
  bool is_half;
  std::size_t axis = 0;
  std::int64_t length = 0;
};

void infer_fourier(Layer& layer) {
  const Spectrum form(layer);
  require(is_real(layer.input(0).type.data), "its input must be floats");
  require_modest({&form.length, 1}, "dft_length");
  Shape shape = layer.shape(0);
  shape[form.axis] = form.is_half && !form.is_inverse ? form.length / 2 + 1 : form.length;
  shape.back() = form.is_half && form.is_inverse ? 1 : 2;
  set_result(layer, shape);
}

std::vector<Tensor> fold_fourier(const Layer& layer) {
  const Spectrum form(layer);
  const TensorType& type = layer.outputs.front().type;
  const Shape& shape = layer.shape(0);
  const std::int64_t inner = product(shape, form.axis + 1, shape.size() - 1);
  const bool mirrors = form.is_half && form.is_inverse;
  const auto length = static_cast<double>(form.length);
  std::vector<Complex> roots(form.length);
  for (std::int64_t power = 0; power < form.length; ++power) {
    const double turns = static_cast<double>(power) / length;
    roots[power] = std::polar(1.0, form.is_inverse ? kTurn * turns : -kTurn * turns);
  }
  const std::vector<double> x = elements<double>(layer.known(0));
  std::vector<double> result(type.count());
  std::vector<Complex> spectrum(form.length);
  for (std::int64_t line = 0; line < product(shape, 0, form.axis) * inner; ++line) {
    const auto place = [&](const Shape& of, std::int64_t at) {
      return ((line / inner * of[form.axis] + at) * inner + line % inner) * of.back();
    };
    std::vector<Complex> signal(form.length);
    for (std::int64_t at = 0; at < std::min(shape[form.axis], mirrors ? form.length / 2 + 1 : form.length); ++at) {
      signal[at] = {x[place(shape, at)], shape.back() == 2 ? x[place(shape, at) + 1] : 0};
      if (mirrors && at > 0) signal[form.length - at] = std::conj(signal[at]);
    }
    fourier(signal.data(), 1, spectrum, roots);
    for (std::int64_t at = 0; at < type.shape[form.axis]; ++at) {
      const Complex value = form.is_inverse ? spectrum[at] / length : spectrum[at];
      result[place(type.shape, at)] = value.real();
      if (!mirrors) result[place(type.shape, at) + 1] = value.imag();
    }
  }
  return {tensor_from(type, result)};
}

Terms lower_short_time_fourier(const Call& call) {
  const Term signal = call[0].rank() == 2 ? call[0].unsqueeze(2) : call[0];
  const std::int64_t step = call[1].integer();
  const std::int64_t length = call.optional(3) ? call[3].integer() : call[2].count();
  require(signal.rank() == 3 && step > 0 && length > 0 && length <= signal.size(1),
          "frames of {} by {} do not suit a signal of {}", length, step, text_of(signal.shape()));
  const Term starts = call.counting((signal.size(1) - length) / step + 1) * signal.list({step});
  const Term frames = signal.gather(1, starts.unsqueeze(1) + call.counting(length));
  return {(call.optional(2) ? frames * call[2].unsqueeze(1) : frames)
              .op("DFT", {}, {{"onesided", call.integer("onesided", 1)}})};
}

DataType signal_type(const Call& call) { return type_attribute(call, "output_datatype", DataType::float32); }

/// A sum of cosines of 0, 1 and 2 turns over the window.
Definition cosine_window(const char* type, std::array<double, 3> weights) {
  return composed(type, "output_datatype periodic", [weights](const Call& call) {
    const std::int64_t size = call[0].integer();
    const Term at = call.counting(size).cast(DataType::float64);
    const Term angle = at * at.like(kTurn / (static_cast<double>(size) - (call.flag("periodic", true) ? 0 : 1)));
    return Terms{
        (at.like(weights[0]) - at.like(weights[1]) * angle.op("Cos") + at.like(weights[2]) * (angle + angle).op("Cos"))
            .cast(signal_type(call))};
  });
}

Terms lower_mel_filters(const Call& call) {
  constexpr std::size_t kMostWeights = 1 << 26;
  const std::int64_t filters = call[0].integer();
  const TensorType type{signal_type(call), {call[1].integer() / 2 + 1, filters}};
  require(type.count() <= kMostWeights, "it would make {} values, and the limit is {}", type.count(), kMostWeights);
  const auto mel = [&](std::size_t input) { return 2595 * std::log10(1 + call[input].real() / 700); };
  const auto edge = [&](std::int64_t index) {
    const double hertz =
        700 *
        (std::pow(10,
                  (mel(3) + (mel(4) - mel(3)) * static_cast<double>(index) / static_cast<double>(filters + 2)) / 2595) -
         1);
    const double bin = std::floor((call[1].real() + 1) * hertz / call[2].real());
    require(bin >= 0 && bin < static_cast<double>(type.shape[0]), "its edges are outside the spectrum");
    return bin;
  };
  std::vector<double> weights(type.count());
  for (std::int64_t filter = 0; filter < filters; ++filter) {
    const std::array edges{edge(filter), edge(filter + 1), edge(filter + 2)};
    for (auto bin = static_cast<std::int64_t>(edges[0]); bin <= static_cast<std::int64_t>(edges[2]); ++bin) {
      const double distance = static_cast<double>(bin) - edges[1];
      weights[bin * filters + filter] = distance == 0 ? 1 : 1 - distance / (edges[distance < 0 ? 0 : 2] - edges[1]);
    }
  }
  return {call.constant(tensor_from(type, weights))};
}

}  // namespace

void add_signals(Definitions& all) {
  all.push_back({"DFT", "axis inverse onesided", {infer_fourier, fold_fourier}});
  all.push_back(composed("STFT", "onesided", lower_short_time_fourier));
  all.push_back(cosine_window("BlackmanWindow", {0.42, 0.5, 0.08}));
  all.push_back(cosine_window("HammingWindow", {25.0 / 46, 21.0 / 46, 0}));
  all.push_back(cosine_window("HannWindow", {0.5, 0.5, 0}));
  all.push_back(composed("MelWeightMatrix", "output_datatype", lower_mel_filters));
}

}  // namespace kernlap::ops
