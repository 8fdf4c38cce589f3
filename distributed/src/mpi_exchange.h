#pragma once

#include "transports.h"
#include "watchdog.h"

namespace lockstep::detail::inline libdistributed {

class MpiExchange final : public Exchange {
 public:
  explicit MpiExchange(Transports& transports) : transports_(transports) {}

  Placement placement() const override { return transports_.placement(); }
  Traffic traffic() const override { return transports_.traffic(); }
  std::shared_ptr<void> watch(const char* operation) override {
    return std::make_shared<DeadlineGuard>(operation, 2);
  }

  std::shared_ptr<std::byte> allocate_on_host(std::size_t bytes) override;
  void barrier_on_host() override;
  void sum_on_host(std::span<const HostSum> tensors, DType dtype, SumTree tree) override;
  void gather_on_host(std::span<const SharedTensor> tensors, DType dtype) override;

  void start_sum(float* data, std::int64_t count, SumTree tree, bool bfloat16, Stream) override;
  void start_gather(std::byte* data, Communicator::Counts sizes, Stream) override;
  void finish(Stream) override;
  void abandon() noexcept override { transports_.abandon(); }

 private:
  HostWindow& window();
  AsyncCollectives& collectives();
  void start_progress();

  Transports& transports_;
};

}  // namespace lockstep::detail::inline libdistributed
