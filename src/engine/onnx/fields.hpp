// Reading protobuf fields whose wire types may be wrong. The field numbers are those of onnx.proto.
#pragma once

#include <map>
#include <protozero/pbf_reader.hpp>
#include <string_view>
#include <vector>

namespace kernlap::onnx {

using Reader = protozero::pbf_reader;

// For the cases of a switch on Reader::tag_and_type(), so that a field of another wire type is skipped.
constexpr auto number_field(std::uint32_t tag) {
  return protozero::tag_and_type(tag, protozero::pbf_wire_type::varint);
}
constexpr auto float_field(std::uint32_t tag) {
  return protozero::tag_and_type(tag, protozero::pbf_wire_type::fixed32);
}
constexpr auto double_field(std::uint32_t tag) {
  return protozero::tag_and_type(tag, protozero::pbf_wire_type::fixed64);
}
constexpr auto bytes_field(std::uint32_t tag) {
  return protozero::tag_and_type(tag, protozero::pbf_wire_type::length_delimited);
}

inline std::string_view bytes_of(Reader& reader) {
  const protozero::data_view view = reader.get_view();
  return {view.data(), view.size()};
}

/// A repeated field's next value, or all of them if they are packed.
inline void append(Reader& reader, std::vector<std::int64_t>& values) {
  if (reader.wire_type() == protozero::pbf_wire_type::varint) return values.push_back(reader.get_int64());
  for (const std::int64_t value : reader.get_packed_int64()) values.push_back(value);
}

inline void append(Reader& reader, std::vector<float>& values) {
  if (reader.wire_type() == protozero::pbf_wire_type::fixed32) return values.push_back(reader.get_float());
  for (const float value : reader.get_packed_float()) values.push_back(value);
}

inline void append(Reader& reader, std::vector<double>& values) {
  if (reader.wire_type() == protozero::pbf_wire_type::fixed64) return values.push_back(reader.get_double());
  for (const double value : reader.get_packed_double()) values.push_back(value);
}

/// Reads a StringStringEntryProto.
inline void read_entry(Reader message, std::map<std::string, std::string>& entries) {
  std::string key;
  std::string value;
  while (message.next()) {
    switch (message.tag_and_type()) {
      case bytes_field(1): key = message.get_string(); break;
      case bytes_field(2): value = message.get_string(); break;
      default: message.skip();
    }
  }
  entries[key] = value;
}

}  // namespace kernlap::onnx
