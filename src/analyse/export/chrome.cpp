#include "analyse/export/chrome.hpp"

#include <fmt/format.h>

#include <set>
#include <unordered_map>

#include "analyse/export/counters.hpp"
#include "analyse/export/json.hpp"

namespace kernlap::exporter {
namespace {

/// Exact, where a double would round.
std::string microseconds(Nanoseconds time) { return fmt::format("{}.{:03}", time / 1000, time % 1000); }

// Events are streamed, because a document of millions would not fit in memory as a tree.
class ChromeSink : public TrackSink {
 public:
  explicit ChromeSink(std::ostream& out) : out_(out) {}

  void process(std::uint32_t pid, const std::string& name) override {
    place_ = process_place_ = fmt::format(R"("pid":{})", pid);
    names_.clear();  // Their batch may have gone.
    if (named_.insert(place_).second)
      write(R"("ph":"M","name":"process_name","args":{{"name":{}}})", json_string(name));
  }

  void track(const Track& track) override {
    place_ = fmt::format(R"("pid":{},"tid":{})", track.pid, track.tid);
    if (named_.insert(place_).second)
      write(R"("ph":"M","name":"thread_name","args":{{"name":{}}})", json_string(track.name));
  }

  void slice(const Slice& slice) override {
    std::string arguments;
    for (const auto& [key, value] : slice.arguments) {
      const auto* number = std::get_if<std::int64_t>(&value);
      arguments += fmt::format("{}{}:{}", arguments.empty() ? "" : ",", quoted(key),
                               number != nullptr ? std::to_string(*number) : json_string(std::get<std::string>(value)));
    }
    const std::string begin = microseconds(slice.begin);
    // An instant goes out as an empty slice, because arrows bind only to slices.
    write(R"("ph":"X","name":{},"cat":"{}","ts":{},"dur":{},"args":{{{}}})", quoted(slice.name), slice.category, begin,
          microseconds(slice.end - slice.begin), arguments);
    for (const std::uint64_t id : slice.arrows_in)
      write(R"("ph":"f","bp":"e","name":"arrow","cat":"flow","id":{},"ts":{})", id, begin);
    for (const std::uint64_t id : slice.arrows_out)
      write(R"("ph":"s","name":"arrow","cat":"flow","id":{},"ts":{})", id, begin);
  }

  void end_process(const analysis::ProcessRun& part) override {
    place_ = process_place_;
    for (const Counter& counter : sensor_counters(part.process, part.window())) {
      for (const auto& [time, value] : counter.values)
        write(R"("ph":"C","name":{},"ts":{},"args":{{"value":{}}})", json_string(counter.name), microseconds(time),
              value);
    }
  }

 private:
  const std::string& quoted(std::string_view name) {
    std::string& text = names_[name];
    if (text.empty()) text = json_string(name);
    return text;
  }

  template <class... Arguments>
  void write(fmt::format_string<Arguments...> members, Arguments&&... arguments) {
    out_ << separator_ << '{' << fmt::format(members, std::forward<Arguments>(arguments)...) << ',' << place_ << '}';
    separator_ = ",\n";
  }

  std::ostream& out_;
  std::string_view separator_ = "\n";
  std::string place_;
  std::string process_place_;
  std::set<std::string> named_;
  std::unordered_map<std::string_view, std::string> names_;
};

}  // namespace

void write_chrome(std::ostream& out, const analysis::Survey& survey, const Window& window) {
  out << R"({"displayTimeUnit":"ns","traceEvents":[)";
  ChromeSink sink(out);
  lay_out_tracks(survey, window, sink);
  out << "\n]}\n";
}

}  // namespace kernlap::exporter
