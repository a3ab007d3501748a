#include "trace/captured/launch.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace kernlap::captured {

// A word that is not listed reads as the first.
NLOHMANN_JSON_SERIALIZE_ENUM(Unit::Form, {{Unit::Form::unknown, nullptr},
                                          {Unit::Form::source, "source"},
                                          {Unit::Form::il, "il"},
                                          {Unit::Form::binary, "binary"}})
NLOHMANN_JSON_SERIALIZE_ENUM(Memory::Kind, {{Memory::Kind::unknown, nullptr},
                                            {Memory::Kind::buffer, "buffer"},
                                            {Memory::Kind::image, "image"},
                                            {Memory::Kind::svm, "svm"}})
NLOHMANN_JSON_SERIALIZE_ENUM(Argument::Kind, {{Argument::Kind::unknown, nullptr},
                                              {Argument::Kind::value, "value"},
                                              {Argument::Kind::memory, "memory"},
                                              {Argument::Kind::local, "local"},
                                              {Argument::Kind::sampler, "sampler"}})

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Code, name, file, includes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Unit, form, options, files)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Program, units, is_linked, link_options)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Image, type, channel_order, channel_type, width, height, depth)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Memory, kind, bytes, flags, image, before, after)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Argument, kind, value, memory, offset, bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Launch, version, kernel, number, unix_time_ns, device, platform,
                                                driver_version, global_size, local_size, global_offset, program,
                                                arguments, memories)

bool Program::has_source() const {
  return std::ranges::all_of(units, [](const Unit& unit) { return unit.form == Unit::Form::source; });
}

std::string to_text(const Launch& launch) {
  return nlohmann::json(launch).dump(1, ' ', false, nlohmann::json::error_handler_t::replace) + '\n';
}

Launch parse_launch(std::string_view text) {
  const nlohmann::json document = nlohmann::json::parse(text);
  // A later version may give the other keys other types.
  const auto version = document.at("version").get<std::uint64_t>();
  return version == kVersion ? document.get<Launch>() : Launch{.version = version};
}

}  // namespace kernlap::captured
