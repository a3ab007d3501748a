// clblast_layers [DEVICE [json]]: times CLBlast's own kernels inside named scopes, beside work on the CPU.
#include <clblast.h>

#include <algorithm>
#include <iostream>

#include "kernlap/kernlap.hpp"

int main(int argc, char** argv) try {
  constexpr std::size_t kSize = 1024;
  const auto device = kernlap::Device::select(argc > 1 ? argv[1] : "");
  const kernlap::Queue queue(device);
  const auto scheduler = kernlap::make_tbb_scheduler();
  std::vector<float> host(kSize * kSize, 0.5F);
  const kernlap::Buffer weights = device.allocate(kSize * kSize * sizeof(float), host.data());
  const kernlap::Buffer input = device.allocate(kSize * sizeof(float), host.data());
  const kernlap::Buffer output = device.allocate(kSize * sizeof(float), host.data());
  cl_command_queue raw = queue.get();
  const auto check = [](clblast::StatusCode status) {
    if (status != clblast::StatusCode::kSuccess) throw kernlap::Error("a CLBlast call failed");
  };

  const auto network = [&] {
    {
      kernlap::Scope layer("dense");
      layer.set("weights", "1024x1024");
      check(clblast::Gemv(clblast::Layout::kRowMajor, clblast::Transpose::kNo, kSize, kSize, 1.0F, weights.get(), 0,
                          kSize, input.get(), 0, 1, 0.0F, output.get(), 0, 1, &raw));
      check(clblast::Axpy(kSize, 1.0F, input.get(), 0, 1, output.get(), 0, 1, &raw));
    }
    const kernlap::Scope layer("head");
    queue.read(output, std::as_writable_bytes(std::span(host).first(kSize))).wait();
    scheduler->parallel_for("clip", host.size(), [&](std::size_t begin, std::size_t end) {
      for (std::size_t i = begin; i < end; ++i) host[i] = std::clamp(host[i], 0.0F, 6.0F);
    });
  };

  const kernlap::Profile profile =
      kernlap::Profiler({"wall_clock", "kernel_timer", "scheduler_timer"}).run(network, 10);
  std::cout << (argc > 2 ? profile.json() : profile.text({.time = kernlap::TimeUnit::us}));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
