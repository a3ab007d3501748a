// Clock speeds and temperatures, which `kernlap run` reads from outside the program.
#pragma once

#include "cli/launch/rounds.hpp"
#include "cli/launch/run_file.hpp"
#include "cli/launch/sensors.hpp"
#include "trace/folder.hpp"

namespace kernlap::cli {

class SensorRecording {
 public:
  SensorRecording(const trace::Claim& claim, RunFile& file) : claim_(claim), file_(file) {}

  /// It reads nothing until the program has used OpenCL.
  void start();
  /// Stops, and notes in the trace which sensors never gave a number.
  void finish();

 private:
  struct Watched {
    Sensor sensor;
    std::optional<std::int64_t> value = {};
    Nanoseconds written = 0;
  };
  void find_sensors();
  void take_readings();

  const trace::Claim& claim_;
  RunFile& file_;
  Nanoseconds began_ = 0;
  std::vector<Watched> watched_;
  std::unique_ptr<trace::Writer> writer_;
  Rounds rounds_;
};

}  // namespace kernlap::cli
