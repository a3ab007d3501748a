#include "analyse/account/repeats.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <unordered_map>
#include <utility>

#include "base/ranks.hpp"

namespace kernlap::analysis {
namespace {

constexpr std::size_t kFewestPasses = 3;
constexpr std::size_t kMostAnchorsTried = 16;
constexpr double kNearlyEvery = 0.8;
constexpr double kMostKinds = 0.6;
constexpr Token kAnyToken = ~Token{0};

/// A sequence begins as if after a wait.
Token token_before(std::span<const Token> tokens, std::size_t at) { return at > 0 ? tokens[at - 1] : kWaitToken; }

/// A token, perhaps only where it follows a certain other. A loop may have no single token just once.
struct Anchor {
  Token before = kAnyToken;
  Token token = 0;
  std::size_t count = 0;
  std::size_t last = 0;

  bool is_at(std::span<const Token> tokens, std::size_t at) const {
    return tokens[at] == token && (before == kAnyToken || token_before(tokens, at) == before);
  }
};

class LoopFinder {
 public:
  explicit LoopFinder(std::span<const Token> tokens) : tokens_(tokens), counts_(std::ranges::max(tokens) + 1) {
    for (const Token token : tokens) ++counts_[token];
    recurs_.resize(counts_.size());
    for (const Token token : tokens.subspan(tokens.size() / 3, tokens.size() - 2 * (tokens.size() / 3)))
      recurs_[token] = counts_[token] >= kFewestPasses;
    for (Token token = kWaitToken + 1; token < counts_.size(); ++token) {
      if (recurs_[token]) kinds_.push_back(token);
    }
  }

  std::vector<Pass> find() const {
    const auto recurring = std::ranges::count_if(tokens_, [&](Token token) { return recurs_[token]; });
    if (kinds_.empty() || 2 * recurring < std::ssize(tokens_)) return {};
    const std::vector<Anchor> anchors = candidates();
    std::optional<Trial> best = recurs_[kWaitToken] ? best_of(anchors, true) : std::nullopt;
    if (!best) best = best_of(anchors, false);
    return best ? passes_of(*best) : std::vector<Pass>();
  }

 private:
  /// The sequence, cut before each occurrence of an anchor.
  struct Trial {
    std::vector<std::size_t> cuts;
    std::vector<bool> is_common;  ///< For each token: whether nearly every unit has it.
    std::size_t usual_unit = 0;   ///< One of the most frequent content.
    double regularity = 0;        ///< The share of the units that are like it.
    bool has_most_kinds = false;
  };

  /// One for each count, the most frequent first. Of those with one count, it is the earliest in the last pass.
  std::vector<Anchor> candidates() const {
    std::unordered_map<std::uint64_t, Anchor> all;
    std::vector<std::array<Anchor*, 2>> recent(counts_.size());  // A token mostly follows the one that it did before.
    for (std::size_t at = 0; at < tokens_.size(); ++at) {
      const Token token = tokens_[at];
      if (!recurs_[token]) continue;
      for (std::size_t kind = 0; const Token before : {kAnyToken, token_before(tokens_, at)}) {
        Anchor*& anchor = recent[token].at(kind++);
        if (anchor == nullptr || anchor->before != before) anchor = &all[std::uint64_t{before} << 32 | token];
        *anchor = {before, token, anchor->count + 1, at};
      }
    }
    std::map<std::size_t, Anchor, std::greater<>> by_count;
    const auto rank = [](const Anchor& anchor) { return std::pair(anchor.before != kAnyToken, anchor.last); };
    for (const auto& [key, anchor] : all) {
      Anchor& kept = by_count.try_emplace(anchor.count, anchor).first->second;
      if (rank(anchor) < rank(kept)) kept = anchor;
    }
    std::vector<Anchor> anchors;
    for (const auto& [count, anchor] : by_count) {
      if (count >= kFewestPasses) anchors.push_back(anchor);
    }
    return anchors;
  }

  std::optional<Trial> best_of(std::span<const Anchor> anchors, bool needs_wait) const {
    // A token cannot be in nearly every unit if there are many more units than it has occurrences.
    std::vector<std::size_t> counts;
    counts.reserve(kinds_.size());
    for (const Token kind : kinds_) counts.push_back(counts_[kind]);
    std::size_t most = at_rank(counts, static_cast<std::size_t>(static_cast<double>(counts.size()) * (1 - kMostKinds)));
    if (needs_wait) most = std::min(most, counts_[kWaitToken]);
    std::optional<Trial> best;
    std::size_t first_success = 0;
    std::size_t tried = 0;
    for (const Anchor& anchor : anchors) {
      if (kNearlyEvery * static_cast<double>(anchor.count - 1) > static_cast<double>(most)) continue;
      if (++tried > kMostAnchorsTried || 3 * anchor.count < 2 * first_success) break;
      Trial trial = try_anchor(anchor);
      if (!trial.has_most_kinds || (needs_wait && !trial.is_common[kWaitToken])) continue;
      if (!best) first_success = anchor.count;
      // An anchor that also occurs elsewhere gives a few more units, which are less alike.
      if (!best || trial.regularity > best->regularity + 0.02) best = std::move(trial);
    }
    return best;
  }

  Trial try_anchor(const Anchor& anchor) const {
    Trial trial;
    for (std::size_t at = 0; at < tokens_.size(); ++at) {
      if (anchor.is_at(tokens_, at)) trial.cuts.push_back(at);
    }
    const std::size_t units = trial.cuts.size() - 1;  // The last is open.
    std::vector<std::size_t> units_with(counts_.size());
    std::vector<std::size_t> last_unit_with(counts_.size(), units);
    std::unordered_map<std::uint64_t, std::size_t> alike;
    std::size_t most_alike = 0;
    for (std::size_t unit = 0; unit < units; ++unit) {
      std::uint64_t content = 0;  // A sum, because threads may enqueue in either order.
      for (std::size_t at = trial.cuts[unit]; at < trial.cuts[unit + 1]; ++at) {
        const Token token = tokens_[at];
        const std::uint64_t mixed = (token + std::uint64_t{1}) * 0x9e37'79b9'7f4a'7c15;
        content += mixed ^ mixed >> 29;
        if (std::exchange(last_unit_with[token], unit) != unit) ++units_with[token];
      }
      if (const std::size_t count = ++alike[content]; count >= most_alike)
        std::tie(most_alike, trial.usual_unit) = std::pair(count, unit);
    }
    trial.regularity = static_cast<double>(most_alike) / static_cast<double>(units);
    for (const std::size_t count : units_with)
      trial.is_common.push_back(static_cast<double>(count) >= kNearlyEvery * static_cast<double>(units));
    const auto common = std::ranges::count_if(kinds_, [&](Token kind) { return trial.is_common[kind]; });
    const std::size_t covered = trial.cuts.back() - trial.cuts.front();
    trial.has_most_kinds = static_cast<double>(common) >= kMostKinds * static_cast<double>(kinds_.size()) &&
                           2 * (covered + covered / units) >= tokens_.size();
    return trial;
  }

  /// How many tokens of a pass come from the anchor on. A pass ends where the loop as a whole does, moved back to a
  /// wait.
  std::size_t length_after_anchor(const Trial& trial, std::span<const Token> usual) const {
    const std::span<const Token> tail = tokens_.subspan(trial.cuts.back());
    const std::size_t matched = std::ranges::mismatch(usual, tail).in1 - usual.begin();
    for (const std::size_t from : {matched, usual.size()}) {
      for (std::size_t length = from; length > 0; --length) {
        if (usual[length - 1] == kWaitToken) return length;
      }
    }
    return matched;
  }

  std::vector<Pass> passes_of(const Trial& trial) const {
    const std::vector<std::size_t>& cuts = trial.cuts;
    const auto usual = tokens_.subspan(cuts[trial.usual_unit], cuts[trial.usual_unit + 1] - cuts[trial.usual_unit]);
    // Where passes differ, only the anchor's own place is sure.
    const std::size_t after = trial.regularity >= 0.5 ? length_after_anchor(trial, usual) : usual.size();
    const std::size_t before = usual.size() - after;
    std::vector<Pass> passes;
    passes.reserve(cuts.size());
    for (std::size_t unit = 0; unit < cuts.size(); ++unit) {
      const std::size_t earliest = unit > 0 ? cuts[unit - 1] + 1 : 0;
      const std::size_t begin = std::max(cuts[unit] - std::min(before, cuts[unit]), earliest);
      if (unit > 0) passes.back().end = begin;
      passes.push_back({begin, std::min(cuts[unit] + after, tokens_.size())});
    }
    if (trial.regularity < 0.5) passes.back().end = end_of_last_pass(passes);
    judge(passes, trial);
    return passes;
  }

  /// It goes on for as long as the loop's tokens do, and no longer than the longest of the others.
  std::size_t end_of_last_pass(std::span<const Pass> passes) const {
    std::size_t longest = 0;
    for (const Pass& pass : passes.subspan(passes.size() / 3)) longest = std::max(longest, pass.end - pass.begin);
    std::size_t end = passes.back().begin;
    while (end < tokens_.size() && end - passes.back().begin < longest && recurs_[tokens_[end]]) ++end;
    return end;
  }

  void judge(std::span<Pass> passes, const Trial& trial) const {
    const auto wanted = std::ranges::count(trial.is_common, true);
    std::vector<const Pass*> last_pass_with(counts_.size());
    for (Pass& pass : passes) {
      std::ptrdiff_t common = 0;
      bool is_foreign = false;
      for (const Token token : tokens_.subspan(pass.begin, pass.end - pass.begin)) {
        is_foreign |= !recurs_[token] && token != kWaitToken;
        common += trial.is_common[token] && std::exchange(last_pass_with[token], &pass) != &pass ? 1 : 0;
      }
      pass.is_regular = !is_foreign && 10 * common >= 9 * wanted;
    }
  }

  std::span<const Token> tokens_;
  std::vector<std::size_t> counts_;
  std::vector<bool> recurs_;  ///< It occurs several times, and in the middle of the run.
  std::vector<Token> kinds_;  ///< Those that recur, apart from waits.
};

}  // namespace

std::vector<Pass> find_passes(std::span<const Token> tokens) {
  return tokens.size() >= kFewestPasses ? LoopFinder(tokens).find() : std::vector<Pass>();
}

}  // namespace kernlap::analysis
