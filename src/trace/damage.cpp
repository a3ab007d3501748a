#include "trace/damage.hpp"

#include <fmt/format.h>

#include <cerrno>

#include "base/text.hpp"

namespace kernlap::trace {
namespace {

std::string cause_of_loss(const Damage& damage) {
  if (damage.size_limit != 0) {
    return fmt::format("the trace reached its --max-size of {}. The figures cover the time before that.",
                       format_bytes(static_cast<double>(damage.size_limit)));
  }
  const char* remedy = "Make room on the disk or raise the limit, or choose another folder with -o.";
  if (damage.loss_errno == EACCES) remedy = "If the program changes its user, start kernlap as that user.";
  if (damage.loss_errno == ENOENT) remedy = "The trace's folder was removed, or the program changed its root.";
  return fmt::format("it could not grow: {}. {}", describe_errno(damage.loss_errno), remedy);
}

}  // namespace

void DamageList::Files::add(const std::string& name, std::uint64_t more_losses, std::uint64_t more_commands) {
  if (count++ == 0) first = name;
  losses += more_losses;
  lost_commands += more_commands;
}

std::string DamageList::Files::subject(std::string_view singular, std::string_view plural) const {
  return count == 1 ? fmt::format("{} {}", first, singular)
                    : fmt::format("{} and {} {}", first, counted(count - 1, "other file"), plural);
}

void DamageList::add(const std::string& name, const Damage& damage) {
  if (damage.is_empty) empty_.add(name);
  if (damage.is_cut) cut_.add(name);
  if (damage.damaged_chunks > 0) damaged_.add(name, damage.damaged_chunks);
  if (damage.lost_records > 0) lost_[cause_of_loss(damage)].add(name, damage.lost_records, damage.lost_commands);
}

std::vector<std::string> DamageList::warnings() const {
  std::vector<std::string> warnings;
  if (unreadable_.count > 0) {
    warnings.push_back(fmt::format("The figures leave out {} that cannot be read: {}",
                                   counted(unreadable_.count, "file"), unreadable_.first));
  }
  if (empty_.count > 0) {
    warnings.push_back(
        fmt::format("{} empty: its process could not write its trace, most likely because the disk was full or the "
                    "file size limit too low. Free some space, or choose another folder with -o.",
                    empty_.subject("is", "are")));
  }
  if (cut_.count > 0)
    warnings.push_back(cut_.subject("is", "are") + " cut short (truncated); the figures cover what it still holds.");
  if (damaged_.count > 0) {
    warnings.push_back(fmt::format("{} {} (bad checksum or structure); the figures cover the rest.",
                                   damaged_.subject("has", "have"), counted(damaged_.losses, "damaged chunk")));
  }
  for (const auto& [cause, files] : lost_) {
    warnings.push_back(fmt::format("{} {}, {} among them, because {}", files.subject("lost", "lost"),
                                   counted(files.losses, "record"), counted(files.lost_commands, "command"), cause));
  }
  return warnings;
}

}  // namespace kernlap::trace
