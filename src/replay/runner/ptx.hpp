// Edits NVIDIA's PTX so that a kernel counts what each of its source lines does.
#pragma once

#include <span>

#include "replay/job/job.hpp"

namespace kernlap::replay {

/// Its one argument is a buffer of 64-bit words, and each work-item copies one counter there.
inline constexpr const char* kCounterReader = "kernlap_read_counters";
/// For match.any.
inline constexpr std::uint64_t kLeastCapabilityForLines = 70;

class CountingPtx {
 public:
  /// `ptx` is from a build with -nv-line-info.
  explicit CountingPtx(std::string_view ptx);

  const std::string& text() const { return text_; }
  std::size_t counter_count() const { return kCopies * slots_; }
  std::vector<LineCounts> lines(std::span<const std::uint64_t> counters) const;

 private:
  /// Compute units share this many sets of counters, so that few wait for one address.
  static constexpr std::size_t kCopies = 32;

  using Place = std::pair<std::uint64_t, std::uint64_t>;  ///< A file's number, and a line.
  struct Instruction {
    Place place;
    std::string opcode;
    std::size_t block;  ///< The first of two slots: warps and work-items.
    std::size_t own;    ///< A branch's slot of splits, or the first of an access's three; otherwise 0.
  };

  void read_directive(const std::string& line);
  std::string probes_before(const std::string& line);

  std::string text_;
  std::size_t slots_ = 1;
  std::map<std::uint64_t, std::string> files_;
  std::vector<Instruction> instructions_;
  Place place_;
  std::size_t block_ = 0;  ///< 0 if the next instruction begins one.
};

}  // namespace kernlap::replay
