#include "analyse/query/command_columns.hpp"

#include <unordered_map>

namespace kernlap::query {
namespace {

using timeline::Command;
using timeline::kNone;
using timeline::Process;

class ColumnWriter {
 public:
  explicit ColumnWriter(const timeline::Timeline& timeline) : timeline_(timeline) {
    for (const Process& process : timeline.processes) count_ += process.commands.size();
  }

  template <class ValueOf>
  void add_numbers(const char* key, ValueOf value_of) {
    std::vector<std::int64_t>& values = columns.emplace_back(CommandColumn{key}).values;
    values.reserve(count_);
    for (const Process& process : timeline_.processes) {
      for (const Command& command : process.commands) values.push_back(value_of(process, command));
    }
  }

  void add_times(const char* key, Nanoseconds Command::* time) {
    add_numbers(key, [&](const Process&, const Command& command) {
      return command.timed() ? command.*time : CommandColumn::kUnknown;
    });
  }

  /// Within a process, commands that have the same number have the same text. An empty text is none.
  template <class NumberOf, class TextOf>
  void add_texts(const char* key, NumberOf number_of, TextOf text_of) {
    std::vector<std::string> texts;
    std::unordered_map<std::string, std::int64_t> positions{{"", -1}};
    std::unordered_map<std::uint64_t, std::int64_t> by_number;
    add_numbers(key, [&](const Process& process, const Command& command) {
      if (&command == process.commands.data()) by_number.clear();
      const auto [known, is_new] = by_number.try_emplace(number_of(process, command));
      if (!is_new) return known->second;
      const auto [entry, is_new_text] = positions.emplace(text_of(process, command), texts.size());
      if (is_new_text) texts.push_back(entry->first);
      return known->second = entry->second;
    });
    columns.back().texts = std::move(texts);
  }

  std::vector<CommandColumn> columns;

 private:
  const timeline::Timeline& timeline_;
  std::size_t count_ = 0;
};

template <auto kMember>
std::uint64_t member(const Process& /*process*/, const Command& command) {
  return static_cast<std::uint64_t>(command.*kMember);
}

}  // namespace

std::vector<CommandColumn> command_columns(const timeline::Timeline& timeline) {
  using P = const Process&;
  using C = const Command&;
  ColumnWriter writer(timeline);
  writer.add_texts(
      "name", [](P p, C c) { return std::uint64_t{c.launch} << 32 | p.calls[c.call].function; },
      [](P p, C c) { return p.name_of(c); });
  writer.add_texts("kind", member<&Command::work>, [](P, C c) { return timeline::name_of(c.work); });
  writer.add_texts("layer", member<&Command::scope>,
                   [](P p, C c) { return c.scope != kNone ? p.path_of(c.scope) : ""; });
  writer.add_numbers("enqueued_ns", [](P p, C c) { return p.calls[c.call].begin; });
  writer.add_times("start_ns", &Command::start);
  writer.add_times("end_ns", &Command::end);
  writer.add_times("duration_ns", &Command::duration);
  writer.add_numbers("bytes",
                     [](P, C c) { return c.bytes > 0 ? static_cast<std::int64_t>(c.bytes) : CommandColumn::kUnknown; });
  for (const auto& [key, sizes] :
       {std::pair("global_size", &timeline::Launch::global_size), {"local_size", &timeline::Launch::local_size}}) {
    writer.add_texts(key, member<&Command::launch>, [sizes = sizes](P p, C c) {
      return c.launch != kNone ? timeline::format_sizes(p.launches[c.launch].*sizes) : "";
    });
  }
  writer.add_texts("device", member<&Command::queue>, [](P p, C c) { return p.device_of(c).name; });
  writer.add_numbers("queue", [](P p, C c) { return static_cast<std::int64_t>(p.queues[c.queue].id); });
  writer.add_numbers("thread",
                     [](P p, C c) { return static_cast<std::int64_t>(p.threads[p.calls[c.call].thread].tid); });
  writer.add_texts("process", [](P, C) { return 0; }, [](P p, C) { return p.label(); });
  writer.add_texts("untimed_because", member<&Command::timing>,
                   [](P, C c) { return c.timed() ? "" : timeline::reason_for(c.timing); });
  return std::move(writer.columns);
}

}  // namespace kernlap::query
