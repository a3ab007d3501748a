#include "analyse/compare/moved_sites.hpp"

#include <utility>

namespace kernlap::analysis {
namespace {

using Entry = RunSummary::Rows::value_type;
using SiteList = std::vector<const Entry*>;

/// By file and function, in the order of their lines. Folders differ between checkouts, so they do not count.
std::map<std::pair<std::string_view, std::string_view>, SiteList> sites_by_function(std::span<const RunSummary> runs) {
  std::map<std::pair<std::string_view, std::string_view>, SiteList> groups;
  std::set<std::string_view> seen;
  for (const RunSummary& run : runs) {
    for (const Entry& entry : run.rows) {
      const std::optional<timeline::Frame>& site = entry.second.site;
      if (site && seen.insert(entry.first).second)
        groups[{timeline::base_name(site->file.empty() ? site->module : site->file), site->function}].push_back(&entry);
    }
  }
  for (auto& [function, sites] : groups) {
    std::ranges::sort(
        sites, {}, [](const Entry* entry) { return std::pair(entry->second.site->line, entry->second.site->address); });
  }
  return groups;
}

/// 0 for two that are not to be paired. Of several that enqueue the same, sizes and then an unchanged line decide.
int likeness(const RunSummary::Row& before, const RunSummary::Row& after) {
  if (std::ranges::none_of(before.commands, [&](const std::string& name) { return after.commands.contains(name); }))
    return 0;
  return 8 + (before.commands == after.commands ? 4 : 0) + (before.sizes == after.sizes ? 2 : 0) +
         (before.site->line == after.site->line ? 1 : 0);
}

/// The pairs that keep both orders, and are most alike.
void align(const SiteList& before, const SiteList& after, std::map<std::string, std::string>& new_names) {
  std::vector best(before.size() + 1, std::vector<int>(after.size() + 1));
  for (std::size_t i = before.size(); i-- > 0;) {
    for (std::size_t j = after.size(); j-- > 0;)
      best[i][j] = std::max(
          {best[i + 1][j], best[i][j + 1], best[i + 1][j + 1] + likeness(before[i]->second, after[j]->second)});
  }
  for (std::size_t i = 0, j = 0; i < before.size() && j < after.size();) {
    const int like = likeness(before[i]->second, after[j]->second);
    if (like > 0 && best[i][j] == best[i + 1][j + 1] + like) {
      new_names[before[i++]->first] = after[j++]->first;
    } else {
      ++(best[i][j] == best[i + 1][j] ? i : j);
    }
  }
}

/// Sites that changed places, or whose function was renamed: those with commands that no other that is left has.
void pair_the_rest(const SiteList& before, const SiteList& after, std::map<std::string, std::string>& new_names) {
  std::set<std::string_view> taken;
  for (const auto& [old_name, name] : new_names) taken.insert(name);
  std::map<std::set<std::string>, std::array<SiteList, 2>> left;
  for (const Entry* site : before) {
    if (!new_names.contains(site->first)) left[site->second.commands][0].push_back(site);
  }
  for (const Entry* site : after) {
    if (!taken.contains(site->first)) left[site->second.commands][1].push_back(site);
  }
  for (const auto& [commands, sides] : left) {
    if (sides[0].size() == 1 && sides[1].size() == 1) new_names[sides[0][0]->first] = sides[1][0]->first;
  }
}

}  // namespace

std::vector<RunSummary> with_sites_moved(std::span<const RunSummary> before, std::span<const RunSummary> after) {
  auto old_sites = sites_by_function(before);
  std::map<std::string, std::string> new_names;
  std::array<SiteList, 2> all;
  for (const auto& [function, sites] : sites_by_function(after)) {
    align(old_sites[function], sites, new_names);
    all[1].insert(all[1].end(), sites.begin(), sites.end());
  }
  for (const auto& [function, sites] : old_sites) all[0].insert(all[0].end(), sites.begin(), sites.end());
  pair_the_rest(all[0], all[1], new_names);
  std::set<std::string_view> taken;
  for (const auto& [old_name, name] : new_names) taken.insert(name);

  std::vector<RunSummary> moved(before.begin(), before.end());
  for (RunSummary& run : moved) {
    for (auto& [name, row] : std::exchange(run.rows, {})) {
      const auto paired = new_names.find(name);
      if (paired != new_names.end() && paired->second != name) row.former_name = name;
      // One that is left over may have been where another is now.
      run.rows[paired != new_names.end() ? paired->second
               : taken.contains(name)    ? name + " [before]"
                                         : name] = std::move(row);
    }
  }
  return moved;
}

}  // namespace kernlap::analysis
