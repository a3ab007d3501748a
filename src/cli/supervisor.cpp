#include "cli/supervisor.hpp"

#include <fmt/format.h>

#include "base/output_file.hpp"
#include "base/text.hpp"
#include "cli/console.hpp"
#include "trace/live_trace.hpp"

namespace kernlap::cli {
namespace {

constexpr Nanoseconds kFollowInterval = 1'000'000'000;

}  // namespace

bool Supervisor::is_needed(const RunOptions& options) {
  return options.keep || !options.metrics.empty() || options.snapshot_above > 0;
}

std::filesystem::path Supervisor::checked_metrics_file(const RunOptions& options, std::optional<std::uint64_t> rank) {
  std::filesystem::path file = options.metrics;
  if (file.empty()) return file;
  if (std::error_code absent; exists(file, absent) && !is_regular_file(file))
    fail_to_write(file, "it is not a plain file");
  if (rank) file.replace_extension(fmt::format(".rank{}{}", *rank, file.extension().string()));
  if (access(std::filesystem::absolute(file).parent_path().c_str(), W_OK | X_OK) != 0)
    fail_to_write(file, describe_errno(errno));
  return file;
}

Supervisor::Supervisor(const RunOptions& options, const trace::Claim& claim, trace::SizeLimit limit,
                       std::filesystem::path metrics_file, std::optional<std::uint64_t> rank)
    : claim_(claim), metrics_file_(std::move(metrics_file)) {
  if (options.keep) keeper_.emplace(options.keep, limit);
  if (!metrics_file_.empty()) metrics_.emplace(short_trace_name(claim.folder()), rank);
  if (options.snapshot_above > 0) trigger_.emplace(options.snapshot_above, options.keep.time);
}

void Supervisor::start() {
  allow_many_files();
  attempt([this] {
    rounds_.start([this, next_following = Nanoseconds{0}]() mutable {
      const bool follows = host_now() >= next_following;
      if (follows) next_following = host_now() + kFollowInterval;
      take_round(follows);
      return std::min(next_following - host_now(), keeper_ ? keeper_->interval() : kFollowInterval);
    });
  });
}

void Supervisor::finish() {
  rounds_.stop();
  take_round(true);
}

void Supervisor::take_round(bool follows) {
  bool drops = false;
  if (keeper_) attempt([&] { drops = keeper_->look_at(claim_.own_files(true)); });
  // Nothing may go before it has been counted.
  if ((follows || drops) && (metrics_ || trigger_)) attempt([this] { follow(); });
  if (drops) attempt([this] { keeper_->drop(); });
}

void Supervisor::follow() {
  std::vector<analysis::Fold*> folds;
  if (metrics_) folds.push_back(&*metrics_);
  if (trigger_) folds.push_back(&*trigger_);
  const timeline::Outline outline = follower_.catch_up(claim_.own_files(), folds);
  if (trigger_) attempt([this] { trigger_->take_snapshot_if_due(claim_.folder()); });
  if (!metrics_) return;
  write_file(metrics_file_, [&](std::ostream& out) {
    metrics_->write(out, {outline, trace::is_asked_to_pause(claim_.folder()),
                          trigger_ ? std::optional(trigger_->snapshots()) : std::nullopt});
  });
}

void Supervisor::attempt(const std::function<void()>& work) {
  constexpr std::size_t kMostMessages = 20;
  try {
    work();
  } catch (const std::exception& error) {
    if (said_.size() < kMostMessages && said_.insert(error.what()).second) print_error(error.what());
  }
}

}  // namespace kernlap::cli
