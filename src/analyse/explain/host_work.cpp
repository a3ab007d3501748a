#include "analyse/explain/host_work.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace kernlap::analysis {

using timeline::Frame;

void HostWork::add(const timeline::Process& process, const HostProfile& profile) {
  const auto count = [&](Functions& functions, timeline::Index stack, Nanoseconds time) {
    const Frame* site = process.site_of(stack);
    if (site->is_unknown()) return;
    Function& function = functions[{site->file, site->function, 0, site->module}];
    function.time += time;
    function.lines.add(site, time);
  };
  has_native_samples_ |= !std::ranges::all_of(process.samples, &timeline::Sample::is_of_python);
  for (const auto& [calls, between] : profile.between) {
    time_ += between.time;
    running_ += sum_of(between.native);
    between_[{*process.site_of(calls.first), *process.site_of(calls.second)}] += between.time;
    for (const auto& [stack, time] : between.python) count(own_thread_, stack, time);
    // Beside Python's samples, native ones add only the user's own extensions.
    for (const auto& [stack, time] : between.native) {
      if (between.python.empty() || process.stacks[stack].site_is_own) count(own_thread_, stack, time);
    }
    for (const auto& [stack, time] : between.other_threads) count(other_threads_, stack, time);
  }
}

std::vector<HostWork::Busy> HostWork::busiest(const Functions& functions) const {
  constexpr Nanoseconds kSeveralSamples = 10'000'000;
  constexpr std::size_t kShown = 3;
  std::vector<Busy> found;
  for (const auto& [frame, function] : functions) {
    if (function.time >= std::max(kSeveralSamples, time_ / 10))
      found.push_back(
          {function.lines.ranked().front(), static_cast<double>(function.time) / static_cast<double>(time_)});
  }
  std::ranges::stable_sort(found, std::greater(), &Busy::share);
  found.resize(std::min(found.size(), kShown));
  return found;
}

std::vector<HostWork::Busy> HostWork::busiest_elsewhere() const {
  return running_ < time_ / 2 ? busiest(other_threads_) : std::vector<Busy>();
}

std::string HostWork::text() const {
  if (between_.empty()) return {};
  const auto listed = [](const std::vector<Busy>& functions) {
    std::vector<std::string> parts;
    parts.reserve(functions.size());
    for (const auto& [site, share] : functions)
      parts.push_back(fmt::format("{} for about {:.0f}% of it", site.text(), 100 * std::min(share, 1.0)));
    return fmt::format("{}", fmt::join(parts, ", and in "));
  };
  std::string text;
  if (const auto own = busiest(own_thread_); !own.empty())
    text += fmt::format(" Samples find the thread in {}.", listed(own));
  constexpr Nanoseconds kEnoughToTell = 50'000'000;
  if (has_native_samples_ && time_ >= kEnoughToTell && running_ < time_ / 4)
    text += " The thread was mostly asleep, in the operating system, or waiting for a processor.";
  if (const auto others = busiest_elsewhere(); !others.empty())
    text += fmt::format(" Meanwhile other threads were in {}.", listed(others));
  const auto& [calls, time] = *std::ranges::max_element(between_, {}, [](const auto& entry) { return entry.second; });
  return text + fmt::format(" {:.0f}% of it lies between the calls in {} and {}.",
                            100 * static_cast<double>(time) / static_cast<double>(time_), calls[0].text(),
                            calls[1].text());
}

std::vector<Frame> HostWork::sites() const {
  std::vector<Frame> sites;
  for (const auto& functions : {busiest(own_thread_), busiest_elsewhere()}) {
    for (const Busy& function : functions) sites.push_back(function.site);
  }
  const auto most = std::ranges::max_element(between_, {}, [](const auto& entry) { return entry.second; });
  if (most != between_.end()) sites.insert(sites.end(), most->first.begin(), most->first.end());
  return sites;
}

}  // namespace kernlap::analysis
