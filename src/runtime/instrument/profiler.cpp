#include "kernlap/profiler.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

#include "base/ranks.hpp"
#include "runtime/instrument/built_in.hpp"

namespace kernlap {
namespace {

using Instruments = std::span<const std::unique_ptr<Instrument>>;

/// Opens each instrument in order, runs `body`, and closes those that opened in reverse, whatever throws.
void bracket(Instruments instruments, void (Instrument::*open)(), void (Instrument::*close)(),
             const std::function<void()>& body) {
  std::exception_ptr failure;
  const auto attempt = [&](const auto& action) {
    try {
      action();
    } catch (...) {
      if (!failure) failure = std::current_exception();
    }
  };
  std::size_t opened = 0;
  attempt([&] {
    for (; opened < instruments.size(); ++opened) (*instruments[opened].*open)();
    body();
  });
  while (opened-- > 0) attempt([&] { (*instruments[opened].*close)(); });
  if (failure) std::rethrow_exception(failure);
}

std::vector<Measurement> totals_of(const Instrument& instrument) {
  // The name comes first, because a program's own instrument may have been compiled without RTTI.
  const auto* ours =
      instrument.name() == kSchedulerTimer ? dynamic_cast<const BuiltInInstrument*>(&instrument) : nullptr;
  return ours != nullptr ? ours->totals() : std::vector<Measurement>();
}

/// Grows one instrument's tree, an iteration at a time.
class TreeBuilder {
 public:
  void add(const Instrument& instrument) {
    // A path's sum is known only if everything under it is.
    std::map<std::size_t, std::optional<double>> sums;
    for (const Measurement& measurement : instrument.measurements()) {
      std::vector<std::string_view> levels = levels_of(measurement.name);
      if (levels.empty()) levels = {"(unnamed)"};
      std::size_t node = 0;
      for (const std::string_view level : levels) {
        if (instrument.is_additive()) {
          nodes_[node].unit = measurement.unit;
          std::optional<double>& sum = sums.try_emplace(node, 0).first->second;
          sum = sum && measurement.value ? std::optional(*sum + *measurement.value) : std::nullopt;
        }
        node = child(node, std::string(level));
      }
      add_sample(node, measurement);
    }
    for (const Measurement& total : totals_of(instrument)) {
      std::size_t node = 0;
      for (const std::string_view level : levels_of(total.name)) node = child(node, std::string(level));
      add_sample(node, total);
    }
    for (const auto& [node, sum] : sums) {
      if (sum) nodes_[node].samples.push_back(*sum);
    }
  }

  ProfileNode finish(std::string name) && {
    // A child comes after its parent, so going backwards meets each node when it is whole.
    for (std::size_t node = nodes_.size(); node-- > 0;) {
      std::ranges::reverse(nodes_[node].children);
      if (node > 0) nodes_[parents_[node]].children.push_back(std::move(nodes_[node]));
    }
    nodes_.front().name = std::move(name);
    return std::move(nodes_.front());
  }

 private:
  void add_sample(std::size_t node, const Measurement& measurement) {
    nodes_[node].unit = measurement.unit;
    if (measurement.value) nodes_[node].samples.push_back(*measurement.value);
  }

  std::size_t child(std::size_t parent, const std::string& name) {
    const auto [entry, is_new] = children_.try_emplace({parent, name}, nodes_.size());
    if (is_new) {
      nodes_.push_back({.name = name});
      parents_.push_back(parent);
    }
    return entry->second;
  }

  std::vector<ProfileNode> nodes_{1};
  std::vector<std::size_t> parents_{0};
  std::map<std::pair<std::size_t, std::string>, std::size_t> children_;
};

}  // namespace

std::optional<Statistics> ProfileNode::statistics() const {
  if (samples.empty()) return std::nullopt;
  std::vector<double> values = samples;
  const std::size_t size = values.size();
  Statistics result{.min = std::ranges::min(values),
                    .max = std::ranges::max(values),
                    .mean = std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(size),
                    .median = median(values)};
  double squares = 0;
  for (const double sample : values) squares += (sample - result.mean) * (sample - result.mean);
  if (size > 1 && result.mean != 0)
    result.relative_deviation = std::sqrt(squares / static_cast<double>(size - 1)) / std::abs(result.mean);
  return result;
}

const ProfileNode& Profile::at(std::string_view path) const {
  const ProfileNode* node = nullptr;
  for (const std::string_view level : levels_of(path)) {
    const std::vector<ProfileNode>& choices = node != nullptr ? node->children : instruments;
    const auto found = std::ranges::find(choices, level, &ProfileNode::name);
    if (found == choices.end())
      throw Error("the profile has nothing at '" + std::string(path.begin(), level.end()) + "'");
    node = &*found;
  }
  if (node == nullptr) throw Error("the profile has nothing at '" + std::string(path) + "'");
  return *node;
}

Profiler::Profiler(const std::vector<std::string>& names) {
  for (const std::string& name : names) add(make_instrument(name));
}

Profiler& Profiler::add(std::unique_ptr<Instrument> instrument) {
  if (instrument == nullptr) throw Error("cannot add a null instrument");
  if (std::ranges::count(instruments_, instrument->name(), &Instrument::name) > 0) {
    throw Error("the profiler already has an instrument named '" + instrument->name() + "'");
  }
  instruments_.push_back(std::move(instrument));
  return *this;
}

Profile Profiler::run(const std::function<void()>& iteration, std::size_t iterations, std::size_t warm_up) {
  if (iterations == 0) throw Error("a profiler needs at least one iteration to measure");
  Profile profile{.iterations = iterations};
  std::vector<TreeBuilder> trees(instruments_.size());
  bracket(instruments_, &Instrument::begin_run, &Instrument::end_run, [&] {
    for (std::size_t i = 0; i < warm_up; ++i) iteration();
    for (std::size_t i = 0; i < iterations; ++i) {
      bracket(instruments_, &Instrument::start, &Instrument::stop, iteration);
      for (std::size_t k = 0; k < trees.size(); ++k) {
        trees[k].add(*instruments_[k]);
        for (auto& [subject, facts] : instruments_[k]->header()) profile.header[subject].merge(facts);
      }
    }
  });
  for (std::size_t k = 0; k < trees.size(); ++k)
    profile.instruments.push_back(std::move(trees[k]).finish(instruments_[k]->name()));
  return profile;
}

}  // namespace kernlap
