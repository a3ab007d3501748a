// The ways in which a trace's files are incomplete, and the warnings for them.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace kernlap::trace {

struct Damage {
  bool is_empty = false;  ///< Its process could not write even the header.
  bool is_cut = false;
  std::uint64_t damaged_chunks = 0;
  std::uint64_t lost_records = 0;
  std::uint64_t lost_commands = 0;
  std::uint64_t size_limit = 0;  ///< The cap, if that is why records were lost.
  int loss_errno = 0;

  bool any() const { return is_empty || is_cut || damaged_chunks > 0 || lost_records > 0; }
};

/// Gives one warning for each kind of damage, however many files have it.
class DamageList {
 public:
  /// `name` is the file's, for messages.
  void add(const std::string& name, const Damage& damage);
  /// `reason` is a whole sentence, which names the file.
  void add_unreadable(const std::string& reason) { unreadable_.add(reason); }

  std::vector<std::string> warnings() const;

 private:
  struct Files {
    std::string first;
    std::uint64_t count = 0;
    std::uint64_t losses = 0;
    std::uint64_t lost_commands = 0;

    void add(const std::string& name, std::uint64_t more_losses = 0, std::uint64_t more_commands = 0);
    /// "a.klt is", or "a.klt and 2 other files are".
    std::string subject(std::string_view singular, std::string_view plural) const;
  };

  Files unreadable_;
  Files empty_;
  Files cut_;
  Files damaged_;
  std::map<std::string, Files> lost_;  ///< By the cause and its remedy.
};

}  // namespace kernlap::trace
