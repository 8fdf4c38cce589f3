#include "mpi_exchange.h"

#include "shared_memory.h"

namespace lockstep::detail::inline libdistributed {
namespace {

std::int64_t bytes_of(std::span<const SharedOut> tensors, DType dtype) {
  std::int64_t elements = 0;
  for (const SharedOut& tensor : tensors) elements += tensor.elements;
  return elements * Item{dtype}.bytes();
}

}  // namespace

HostWindow& MpiExchange::window() {
  if (channels_.window() == nullptr) fail("this rank shares no memory with another");
  return *channels_.window();
}

Courier& MpiExchange::courier() {
  if (placement().host.count == 1) fail("this job has one host");
  return channels_.courier();
}

std::shared_ptr<std::byte> MpiExchange::allocate_on_host(std::size_t bytes) {
  const Channels::Call call(channels_, "allocating shared memory", std::nullopt);
  return allocate_shared(bytes, channels_.host(), channels_.all());
}

void MpiExchange::barrier_on_host() {
  Channels::Call call(channels_, "barrier_on_host", std::nullopt);
  window().barrier(call);
}

void MpiExchange::sum_on_host(std::span<const SharedOut> tensors, DType dtype) {
  Channels::Call call(channels_, "sum_on_host", bytes_of(tensors, dtype));
  window().reduce(tensors, {dtype}, placement().on_host.count, call);
}

void MpiExchange::gather_on_host(std::span<const SharedOut> tensors, DType dtype) {
  const int ranks = placement().on_host.count;
  Channels::Call call(channels_, "gather_on_host", bytes_of(tensors, dtype) / ranks);
  window().gather(tensors, {dtype}, ranks, call);
}

void MpiExchange::start_sum(std::span<float> data, bool bfloat16, Stream) {
  const WireFormat format{bfloat16};
  const Channels::Call call(channels_, "start_sum", std::ssize(data) * format.width());
  courier().start_sum(data, format);
  set_off();
}

void MpiExchange::start_gather(std::byte* data, Communicator::Counts sizes, Stream) {
  const Rank rank = channels_.all().rank();
  expect_one_per_rank(sizes, rank);
  const Channels::Call call(channels_, "start_gather", sizes[rank.index]);
  courier().start_gather(data, sizes);
  set_off();
}

void MpiExchange::set_off() {
  courier().advance();
  channels_.poller().wake();
}

void MpiExchange::finish(Stream) {
  Channels::Call call(channels_, "the exchange of gradients", std::nullopt);
  Courier& transfers = courier();
  transfers.hurry(true);
  call.until([&] { return transfers.retire_oldest(); }, [&] { return sole(channels_.others()); });
  transfers.hurry(false);
}

}  // namespace lockstep::detail::inline libdistributed
