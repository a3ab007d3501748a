// A healthy loop, or one with a single planted problem, for bench/answers.py.
//
//   planted DEVICE PROBLEM ROUNDS [FACTOR]
//
// ROUNDS is the length of its kernels, and FACTOR lengthens the one named "third". It prints the nanoseconds that it
// planted, by its own clock, or 0 where it cannot know.
#include <CL/cl.h>

#include <chrono>
#include <iostream>
#include <kernlap/kernlap.hpp>
#include <thread>

namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr const char* kSource =
#include "planted.cl.inc"
    ;

void check(cl_int status) {
  if (status != CL_SUCCESS) throw std::runtime_error("an OpenCL call failed with " + std::to_string(status));
}

class Loop {
 public:
  Loop(const std::string& device, int rounds, double factor)
      : device_(kernlap::Device::select(device)), rounds_(rounds), factor_(factor) {
    cl_uint units = 0;
    check(clGetDeviceInfo(device_.get(), CL_DEVICE_MAX_COMPUTE_UNITS, sizeof units, &units, nullptr));
    items_ = units * 8 * kGroup;
    for (const char* name : {"first", "second", "third", "fourth", "fifth"})
      kernels_.emplace_back(device_.build(kSource), name);
  }

  Clock::duration run(const std::string& problem) {
    using Body = std::pair<int, std::function<void()>>;
    const std::map<std::string, Body> bodies{
        {"none", {30, [&] { infer(); }}},
        {"host", {20, [&] { infer(), plant([] { std::this_thread::sleep_for(20ms); }); }}},
        {"build", {6, [&] { rebuild(), infer(); }}},
        {"user_event", {20, [&] { gate(), infer(); }}},
        {"finish", {2000, [&] { launch(0, 1), check(clFinish(queue_.get())); }}},
        {"blocking", {2000, [&] { launch(0, 1), read(); }}},
        {"launch", {20, [&] { storm(); }}},
        {"upload",
         {20, [&] { write(values_.get(), host_.size()), launch(0, rounds_ / 8), check(clFinish(queue_.get())); }}},
        {"allocation", {200, [&] { allocate(); }}},
        {"groups", {20, [&] { launch(0, 8 * rounds_, kGroup), check(clFinish(queue_.get())); }}},
        {"workers", {20, [&] { unbalanced_loop(), infer(); }}},
        {"leak", {30, [&] { static_cast<void>(device_.allocate(4096).release()), infer(); }}}};
    const auto& [iterations, body] = bodies.at(problem);
    for (int iteration = 0; iteration < iterations; ++iteration) {
      if (iteration == 1) planted_ = {};
      body();
    }
    launch(0, 1);
    check(clFinish(queue_.get()));
    return planted_;
  }

 private:
  static constexpr std::size_t kGroup = 64;

  void plant(const std::function<void()>& delay) {
    const auto begin = Clock::now();
    delay();
    planted_ += Clock::now() - begin;
  }

  void launch(std::size_t kernel, int rounds, std::size_t items = 0, cl_event gate = nullptr, cl_mem buffer = nullptr) {
    kernlap::Argument(buffer != nullptr ? buffer : values_.get()).set(kernels_[kernel].get(), 0);
    kernlap::Argument(rounds).set(kernels_[kernel].get(), 1);
    check(clEnqueueNDRangeKernel(queue_.get(), kernels_[kernel].get(), 1, nullptr, items > 0 ? &items : &items_,
                                 &kGroup, gate != nullptr ? 1 : 0, gate != nullptr ? &gate : nullptr, nullptr));
  }

  void read() {
    check(clEnqueueReadBuffer(queue_.get(), values_.get(), CL_TRUE, 0, 4, host_.data(), 0, nullptr, nullptr));
  }
  void write(cl_mem buffer, std::size_t bytes) {
    check(clEnqueueWriteBuffer(queue_.get(), buffer, CL_FALSE, 0, bytes, host_.data(), 0, nullptr, nullptr));
  }

  void infer() {
    for (std::size_t kernel = 0; kernel < kernels_.size(); ++kernel)
      launch(kernel,
             static_cast<int>(rounds_ * (0.5 + 0.25 * static_cast<double>(kernel)) * (kernel == 2 ? factor_ : 1)));
    read();
  }

  void storm() {
    for (int count = 0; count < 500; ++count) launch(0, 1, items_ / 8);
    check(clFinish(queue_.get()));
  }

  void rebuild() {
    const std::string source = kSource;
    const char* text = source.c_str();
    const auto program =
        kernlap::Program::adopt(clCreateProgramWithSource(device_.context(), 1, &text, nullptr, nullptr));
    plant([&] { check(clBuildProgram(program.get(), 0, nullptr, "", nullptr, nullptr)); });
  }

  void gate() {
    const auto event = kernlap::Handle<cl_event>::adopt(clCreateUserEvent(device_.context(), nullptr));
    launch(0, 1, 0, event.get());
    check(clFlush(queue_.get()));
    plant([] { std::this_thread::sleep_for(20ms); });
    check(clSetUserEventStatus(event.get(), CL_COMPLETE));
  }

  void allocate() {
    const kernlap::Buffer buffer = device_.allocate(host_.size() / 8, host_.data());
    launch(0, rounds_ / 64, 0, nullptr, buffer.get());
    check(clFinish(queue_.get()));
  }

  void unbalanced_loop() {
    plant([&] {
      scheduler_->parallel_for(
          "decode", 2, [](std::size_t piece, std::size_t) { std::this_thread::sleep_for(piece == 0 ? 20ms : 2ms); });
    });
  }

  const kernlap::Device device_;
  const kernlap::Queue queue_{device_};
  std::vector<char> host_ = std::vector<char>(32 << 20);
  const kernlap::Buffer values_ = device_.allocate(host_.size());
  const std::unique_ptr<kernlap::Scheduler> scheduler_ = kernlap::make_tbb_scheduler(2);
  std::vector<kernlap::Kernel> kernels_;
  std::size_t items_ = 0;
  const int rounds_;
  const double factor_;
  Clock::duration planted_{};
};

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 4) throw std::runtime_error("usage: planted DEVICE PROBLEM ROUNDS [FACTOR]");
  Loop loop(argv[1], std::stoi(argv[3]), argc > 4 ? std::stod(argv[4]) : 1);
  std::cout << std::chrono::nanoseconds(loop.run(argv[2])).count() << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
