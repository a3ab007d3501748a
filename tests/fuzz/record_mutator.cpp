// Mutates a trace's records as records. Most changes to mere bytes break a length, and all after it goes unread.
#include <random>
#include <vector>

#include "input_file.hpp"

namespace {

/// A record's kind, and then its varints. Each letter of a text passes for one.
using Record = std::vector<std::string>;

std::vector<Record> records_in(std::string_view rest) {
  std::vector<Record> records;
  while (rest.size() >= 3) {
    if (std::uint8_t(rest[0]) >= 0x80) return {};  // Short forms have no lengths.
    const std::string_view fields = rest.substr(3, std::uint8_t(rest[1]) | std::uint8_t(rest[2]) << 8);
    Record& record = records.emplace_back(1, std::string(1, rest[0]));
    bool goes_on = false;
    for (const char byte : fields) {
      (goes_on ? record.back() : record.emplace_back()) += byte;
      goes_on = (byte & 0x80) != 0;
    }
    rest.remove_prefix(3 + fields.size());
  }
  return records;
}

/// Small, or near a power of two.
std::string random_varint(std::mt19937& random) {
  const unsigned bits = random() % 2 == 0 ? 56 + random() % 8 : random() % 64;
  std::uint64_t value = random() % 3 == 0 ? random() % 12 : (std::uint64_t{1} << bits) - random() % 3;
  std::string bytes;
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  return bytes += static_cast<char>(value);
}

}  // namespace

std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t most, unsigned seed) {
  std::mt19937 random(seed);
  std::vector<Record> records = records_in({reinterpret_cast<const char*>(data), size});
  if (records.empty() || random() % 8 == 0) return LLVMFuzzerMutate(data, size, most);

  const auto any = [&] { return records.begin() + static_cast<std::ptrdiff_t>(random() % records.size()); };
  const auto chosen = any();
  const std::size_t field = 1 + random() % (chosen->size() + 2);
  const std::string value = random_varint(random);
  const auto set_field = [&](Record& record) {
    record.resize(std::max(record.size(), field + 1), std::string(1, '\0'));
    record[field] = value;
  };
  switch (random() % 8) {
    case 0: records.erase(chosen); break;
    case 1: records.insert(any(), 1 + random() % 8, Record(*chosen)); break;
    case 2: std::swap(*chosen, *any()); break;
    case 3: chosen->front() = std::string(1, static_cast<char>(random() % 42)); break;
    case 4:
      for (Record& record : records) {
        if (record.front() == chosen->front()) set_field(record);
      }
      break;
    default: set_field(*chosen);
  }

  std::string bytes;
  for (const Record& record : records) {
    std::string fields;
    for (std::size_t index = 1; index < record.size(); ++index) fields += record[index];
    bytes += record.front() + static_cast<char>(fields.size()) + static_cast<char>(fields.size() >> 8) + fields;
  }
  return bytes.copy(reinterpret_cast<char*>(data), most);
}
