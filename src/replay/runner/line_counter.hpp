// Watches Oclgrind run a kernel. Oclgrind runs one work-item at a time, so this pieces warps together: the nth time
// that each of a warp's work-items runs an instruction counts as one execution by the warp.
#pragma once

#include <array>
#include <functional>
#include <unordered_map>

#include "replay/job/job.hpp"
#include "replay/runner/oclgrind_abi.hpp"

namespace kernlap::replay {

class LineCounter final : public oclgrind::Plugin {
 public:
  /// The one that Oclgrind was given, when it made its context. Throws Error if there is none.
  static LineCounter& attached();
  static void attach_to(oclgrind::Context* context);

  /// How many work-groups the next ones each stand for.
  double weight = 1;
  /// Called every so often, with the number of the current group's work-items that have ended. It may end the process.
  std::function<void(std::size_t ended_items, bool is_between_items)> on_progress;

  /// Forgets the counts, and keeps the faults.
  void reset();
  /// Counts the current group as it stands.
  void group_ends() override;
  /// Fills in the counts, as if for `items` work-items, and the faults. Throws Error if Oclgrind gave up.
  void report(double items, Result& result) const;
  double items_simulated() const { return items_simulated_; }
  /// Whether a work-item has begun and not ended.
  bool is_midway() const { return positions_.size() > ended_items_; }

 private:
  static constexpr std::size_t kWarp = 32;

  /// What one warp did at one instruction in the current group.
  struct WarpState {
    std::array<std::uint32_t, kWarp> runs{};
    /// For each of its first executions, the work-items' addresses, or the instructions that they branched to.
    std::vector<std::vector<std::uintptr_t>> targets;
  };
  struct Site {
    LineCounts counts;
    double operations = 0;  ///< For each execution.
    bool is_branch = false;
    bool is_float64 = false;
    bool is_image_access = false;
    bool is_free = false;
    std::size_t access_size = 0;
    double accesses = 0;
    double misses = 0;
    std::size_t lowest_private = SIZE_MAX;
    std::size_t highest_private = 0;
    std::vector<WarpState> warps;
  };

  void executed(const oclgrind::WorkItem* item, const oclgrind::Value* instruction) override;
  void log(int severity, const char* message) override;
  void atomic_load(const oclgrind::Memory* memory, const oclgrind::WorkItem* /*item*/, int /*operation*/,
                   std::size_t address, std::size_t size) override {
    note_access(memory, address, size);
  }
  void atomic_store(const oclgrind::Memory* memory, const oclgrind::WorkItem* /*item*/, int /*operation*/,
                    std::size_t address, std::size_t size) override {
    note_access(memory, address, size);
  }
  void load(const oclgrind::Memory* memory, const oclgrind::WorkItem* /*item*/, std::size_t address,
            std::size_t size) override {
    note_access(memory, address, size);
  }
  void store(const oclgrind::Memory* memory, const oclgrind::WorkItem* /*item*/, std::size_t address,
             std::size_t size) override {
    note_access(memory, address, size);
  }
  void group_load(const oclgrind::Memory* memory, const oclgrind::Group* /*group*/, std::size_t /*address*/,
                  std::size_t size) override {
    note_copy(memory, size);
  }
  void group_store(const oclgrind::Memory* memory, const oclgrind::Group* /*group*/, std::size_t /*address*/,
                   std::size_t size) override {
    note_copy(memory, size);
  }
  void item_begins(const oclgrind::WorkItem* item) override;
  void item_ends() override;

  void note_access(const oclgrind::Memory* memory, std::size_t address, std::size_t size);
  void note_copy(const oclgrind::Memory* memory, std::size_t size);
  void note_target(Site& site, std::uintptr_t target) const;
  Site describe(const oclgrind::Value* instruction) const;
  void add_warp(Site& site, const WarpState& warp);

  const oclgrind::Functions functions_;
  std::unordered_map<const oclgrind::Value*, Site> sites_;
  std::unordered_map<const oclgrind::WorkItem*, std::size_t> positions_;  ///< In the current group.
  const oclgrind::WorkItem* item_ = nullptr;
  std::size_t position_ = 0;
  Site* open_branch_ = nullptr;
  /// What the instruction under way has touched. Oclgrind names the instruction only once it is over.
  struct {
    bool is_private = false;
    std::size_t address = 0;
    std::size_t size = 0;
  } access_;
  std::array<std::size_t, 1024> cache_{};  ///< The lines in a model of a CPU's first cache.
  std::uint64_t steps_ = 0;
  std::size_t ended_items_ = 0;
  double group_bytes_ = 0;

  double items_simulated_ = 0;
  double weighted_items_ = 0;
  double bytes_ = 0;
  std::vector<Fault> faults_;
  std::string fatal_error_;
};

}  // namespace kernlap::replay
