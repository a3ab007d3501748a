#include "kernlap/scheduler.hpp"

namespace kernlap {
namespace {

class InlineScheduler final : public Scheduler {
 public:
  ~InlineScheduler() override { close(); }
  unsigned thread_count() const override { return 1; }

 private:
  void execute(std::size_t count, const std::function<void(std::size_t)>& piece) override {
    for (std::size_t index = 0; index < count; ++index) piece(index);
  }
  void post(std::function<void()> job) override { job(); }
};

}  // namespace

std::unique_ptr<Scheduler> make_inline_scheduler() { return std::make_unique<InlineScheduler>(); }

}  // namespace kernlap
