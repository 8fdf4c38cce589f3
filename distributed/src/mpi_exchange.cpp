#include "mpi_exchange.h"

#include "shared_memory.h"

namespace lockstep::detail::inline libdistributed {
namespace {

std::int64_t bytes_of(const auto& tensors, DType dtype) {
  std::int64_t elements = 0;
  for (const auto& tensor : tensors) elements += tensor.elements;
  return elements * Item{dtype}.bytes();
}

}  // namespace

HostWindow& MpiExchange::window() {
  if (transports_.window() == nullptr) fail("this rank shares no memory with another");
  return *transports_.window();
}

AsyncCollectives& MpiExchange::collectives() {
  if (placement().host.count == 1) fail("this job has one host");
  return transports_.collectives();
}

std::shared_ptr<std::byte> MpiExchange::allocate_on_host(std::size_t bytes) {
  const Transports::Call call(transports_, "allocating shared memory", std::nullopt);
  return allocate_shared(bytes, transports_.host(), transports_.all());
}

void MpiExchange::barrier_on_host() {
  Transports::Call call(transports_, "barrier_on_host", std::nullopt);
  window().barrier(call);
}

void MpiExchange::sum_on_host(std::span<const HostSum> tensors, DType dtype, SumTree tree) {
  const std::int64_t terms = placement().rank_terms(tree, placement().on_host.index);
  Transports::Call call(transports_, "sum_on_host", terms * bytes_of(tensors, dtype));
  window().reduce(tensors, {dtype}, tree, placement().on_host.count, call);
}

void MpiExchange::gather_on_host(std::span<const SharedTensor> tensors, DType dtype) {
  const int ranks = placement().on_host.count;
  Transports::Call call(transports_, "gather_on_host", bytes_of(tensors, dtype) / ranks);
  window().gather(tensors, {dtype}, ranks, call);
}

void MpiExchange::start_sum(float* data, std::int64_t count, SumTree tree, bool bfloat16, Stream) {
  const std::int64_t terms = placement().host_terms(tree, placement().host.index);
  const WireFormat format{bfloat16};
  const Transports::Call call(transports_, "start_sum", terms * count * format.width());
  collectives().start_sum(data, count, tree, format);
  start_progress();
}

void MpiExchange::start_gather(std::byte* data, Communicator::Counts sizes, Stream) {
  const Rank rank = transports_.all().rank();
  expect_one_per_rank(sizes, rank);
  const Transports::Call call(transports_, "start_gather", sizes[rank.index]);
  collectives().start_gather(data, sizes);
  start_progress();
}

void MpiExchange::start_progress() {
  collectives().advance();
  transports_.progress_thread().wake();
}

void MpiExchange::finish(Stream) {
  Transports::Call call(transports_, "the exchange of gradients", std::nullopt);
  AsyncCollectives& transfers = collectives();
  transfers.set_caller_waiting(true);
  call.until([&] { return transfers.retire_oldest(); }, [&] { return only_rank(transports_.others()); });
  transfers.set_caller_waiting(false);
}

}  // namespace lockstep::detail::inline libdistributed
