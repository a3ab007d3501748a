// A healthy loop, or one with a single planted problem, for bench/answers.py.
//
//   planted DEVICE PROBLEM ROUNDS AMOUNT HOST_US
//
// ROUNDS is the length of its kernels, and HOST_US that of any host work. AMOUNT is 0 to fix a problem and 1 to leave
// it. For a regression, it is the factor by which the loop gets slower.
#include <CL/cl.h>

#include <chrono>
#include <iostream>
#include <kernlap/kernlap.hpp>
#include <thread>

namespace {

constexpr const char* kSource =
#include "planted.cl.inc"
    ;

void check(cl_int status) {
  if (status != CL_SUCCESS) throw std::runtime_error("an OpenCL call failed with " + std::to_string(status));
}

class Loop {
 public:
  Loop(const std::string& device, int rounds, double amount, std::chrono::microseconds host_work)
      : device_(kernlap::Device::select(device)), rounds_(rounds), amount_(amount), host_work_(host_work) {
    check(clGetDeviceInfo(device_.get(), CL_DEVICE_MAX_COMPUTE_UNITS, sizeof units_, &units_, nullptr));
    items_ = units_ * 8 * kGroup;
    for (const char* name : {"first", "second", "third", "fourth", "fifth", "renamed"})
      kernels_.emplace_back(device_.build(kSource), name);
    cl_int status = CL_SUCCESS;
    pinned_ =
        clEnqueueMapBuffer(queue_.get(), result_.get(), CL_TRUE, CL_MAP_WRITE, 0, 4, 0, nullptr, nullptr, &status);
    check(status);
  }

  void run(const std::string& problem) {
    using Body = std::pair<int, std::function<void()>>;
    const bool is_left = amount_ != 0;
    const int heavy = is_left ? 4 * rounds_ : 2 * rounds_;
    const std::map<std::string, Body> bodies{
        {"none", {32, [&] { infer(); }}},
        // Problems.
        {"host", {20, [&] { infer(), work(amount_); }}},
        {"overlapped_host", {20, [&] { launch_all(), flush(), work(1.8 * amount_), finish(); }}},
        {"kernel", {20, [&] { launch(0, heavy), launch(1, rounds_), finish(); }}},
        {"overlapped_kernel", {20, [&] { launch(0, heavy), launch(1, rounds_), flush(), work(0.7), finish(); }}},
        {"build", {20, [&] { is_left ? rebuild() : void(), infer(); }}},
        {"user_event", {20, [&] { gate(), infer(); }}},
        {"finish", {5000, [&] { launch(0, 1), is_left ? finish() : void(); }}},
        {"blocking", {5000, [&] { launch(0, 1), read(is_left); }}},
        {"launch", {20, [&] { storm(is_left ? 500 : 250); }}},
        {"upload", {20, [&] { is_left ? upload() : void(), launch(0, rounds_ / 8), finish(); }}},
        {"allocation", {200, [&] { allocate(is_left); }}},
        {"groups",
         {20, [&] { is_left ? launch(0, 64 * rounds_, kGroup) : launch(0, 8 * rounds_ / units_), finish(); }}},
        {"workers", {20, [&] { unbalanced_loop(), infer(); }}},
        {"leak", {30, [&] { static_cast<void>(device_.allocate(4096).release()), infer(); }}},
        // Regressions of "none", whose five kernels have 5 * ROUNDS in all.
        {"uniform", {32, [&] { launch_all(amount_), read(); }}},
        {"rare", {32, [&] { launch_all(1, iteration_ % 8 == 5 ? 8 * extra_rounds() : 0), read(); }}},
        {"regrouped", {4 * 32, [&] { launch_all(amount_ / 4), read(); }}},
        {"renamed", {32, [&] { launch(5, static_cast<int>(5 * rounds_ * amount_)), read(); }}},
        {"slower_host", {32, [&] { infer(), work(amount_ - 1); }}}};
    const auto& [iterations, body] = bodies.at(problem);
    for (; iteration_ < iterations; ++iteration_) body();
    finish();
  }

 private:
  static constexpr std::size_t kGroup = 64;

  /// It sleeps, so that it does not compete with a CPU device.
  void work(double share) const { std::this_thread::sleep_for(share * host_work_); }
  void flush() { check(clFlush(queue_.get())); }
  void finish() { check(clFinish(queue_.get())); }
  int extra_rounds() const { return static_cast<int>(5 * rounds_ * (amount_ - 1)); }

  void launch(std::size_t kernel, int rounds, std::size_t items = 0, cl_event gate = nullptr, cl_mem buffer = nullptr) {
    kernlap::Argument(buffer != nullptr ? buffer : values_.get()).set(kernels_[kernel].get(), 0);
    kernlap::Argument(rounds).set(kernels_[kernel].get(), 1);
    check(clEnqueueNDRangeKernel(queue_.get(), kernels_[kernel].get(), 1, nullptr, items > 0 ? &items : &items_,
                                 &kGroup, gate != nullptr ? 1 : 0, gate != nullptr ? &gate : nullptr, nullptr));
  }

  void read(bool blocks = true) {
    check(clEnqueueReadBuffer(queue_.get(), values_.get(), blocks, 0, 4, pinned_, 0, nullptr, nullptr));
  }
  void upload() {
    check(clEnqueueWriteBuffer(queue_.get(), values_.get(), CL_FALSE, 0, host_.size(), host_.data(), 0, nullptr,
                               nullptr));
  }

  void launch_all(double factor = 1, int extra_for_third = 0) {
    for (std::size_t kernel = 0; kernel < 5; ++kernel)
      launch(kernel, static_cast<int>(rounds_ * (0.5 + 0.25 * static_cast<double>(kernel)) * factor) +
                         (kernel == 2 ? extra_for_third : 0));
  }
  void infer() { launch_all(), read(); }

  void storm(int launches) {
    for (int count = 0; count < launches; ++count) launch(0, 1, items_ / 8);
    finish();
  }

  void rebuild() {
    const char* text = kSource;
    const auto program =
        kernlap::Program::adopt(clCreateProgramWithSource(device_.context(), 1, &text, nullptr, nullptr));
    check(clBuildProgram(program.get(), 0, nullptr, "", nullptr, nullptr));
  }

  void gate() {
    const auto event = kernlap::Handle<cl_event>::adopt(clCreateUserEvent(device_.context(), nullptr));
    launch(0, 1, 0, event.get());
    flush();
    work(amount_);
    check(clSetUserEventStatus(event.get(), CL_COMPLETE));
  }

  void allocate(bool anew) {
    const kernlap::Buffer buffer = anew ? device_.allocate(host_.size() / 8, host_.data()) : values_;
    launch(0, rounds_ / 64, 0, nullptr, buffer.get());
    finish();
  }

  void unbalanced_loop() {
    scheduler_->parallel_for(
        "decode", 2, [&](std::size_t piece, std::size_t) { work(piece == 0 ? 2 + 1.8 * amount_ : 2 - 1.8 * amount_); });
  }

  const kernlap::Device device_;
  const kernlap::Queue queue_{device_};
  std::vector<char> host_ = std::vector<char>(32 << 20);
  const kernlap::Buffer values_ = device_.allocate(host_.size());
  const kernlap::Buffer result_ =
      kernlap::Buffer::adopt(clCreateBuffer(device_.context(), CL_MEM_ALLOC_HOST_PTR, 4, nullptr, nullptr));
  void* pinned_ = nullptr;
  const std::unique_ptr<kernlap::Scheduler> scheduler_ = kernlap::make_tbb_scheduler(2);
  std::vector<kernlap::Kernel> kernels_;
  int units_ = 0;
  std::size_t items_ = 0;
  int iteration_ = 0;
  const int rounds_;
  const double amount_;
  const std::chrono::microseconds host_work_;
};

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 6) throw std::runtime_error("usage: planted DEVICE PROBLEM ROUNDS AMOUNT HOST_US");
  Loop(argv[1], std::stoi(argv[3]), std::stod(argv[4]), std::chrono::microseconds(std::stol(argv[5]))).run(argv[2]);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
