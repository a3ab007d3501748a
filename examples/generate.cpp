// Runs a language model for chat.py: generate MODEL.onnx END_TOKEN [DEVICE]
//
// Each line of standard input has the ids of some tokens. The answer is the ids of the likeliest tokens after those,
// one on each line, and then an empty line. All of them stay in the model's cache.
#include <iostream>
#include <iterator>
#include <sstream>

#include "kernlap/kernlap.hpp"

int main(int argc, char** argv) try {
  constexpr std::int64_t kCapacity = 4096;
  constexpr int kLongestAnswer = 256;
  if (argc < 3) throw kernlap::Error("usage: generate MODEL.onnx END_TOKEN [DEVICE]");
  const std::int64_t end = std::stoll(argv[2]);
  const auto device = kernlap::Device::select(argc > 3 ? argv[3] : "");
  kernlap::Decoder decoder(kernlap::load_onnx(argv[1], kernlap::Types::stored), device, kCapacity);

  for (std::string line; std::getline(std::cin, line); std::cout << std::endl) {
    std::istringstream words(line);
    const std::vector<std::int64_t> prompt{std::istream_iterator<std::int64_t>(words), {}};
    std::int64_t token = decoder.feed(prompt);
    for (int count = 0; token != end && count < kLongestAnswer; ++count) {
      std::cout << token << std::endl;
      token = decoder.feed({&token, 1});
    }
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
