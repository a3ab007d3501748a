// scenario NAME [ARG...]: the OpenCL program that the tests profile.
#include <iostream>

#include "session.hpp"

int main(int argc, char** argv) try {
  using namespace kernlap::scenario;
  Scenarios all;
  for (Scenarios group :
       {answer_scenarios(), capture_scenarios(), command_scenarios(), concurrency_scenarios(), control_scenarios(),
        driver_scenarios(), endurance_scenarios(), habit_scenarios(), process_scenarios(), vendor_scenarios()})
    all.merge(group);
  const auto& scenario = all.at(argc > 1 ? argv[1] : "");
  Session session({argv + 2, argv + argc});
  scenario(session);
} catch (const std::exception& error) {
  std::cerr << "bad scenario or arguments: " << error.what() << '\n';
  return 2;
}
