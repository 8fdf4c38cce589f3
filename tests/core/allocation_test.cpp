// That a step in its steady state asks for no memory. This file replaces the program's operator new.

#include <atomic>
#include <cstdlib>
#include <new>

#include "lockstep/detail/devices.h"
#include "lockstep/detail/variable_store.h"
#include "support/harness.h"

namespace {
std::atomic<std::int64_t> allocations = 0;
}

void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  ++allocations;
  return std::malloc(bytes + 1);
}
void* operator new(std::size_t bytes) {
  if (void* memory = operator new(bytes, std::nothrow)) return memory;
  throw std::bad_alloc();
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*bytes*/) noexcept { std::free(memory); }

namespace lockstep::test {
namespace {

TEST(Programs, AllocateNothingInASteadyStep) {
  const Tensor kernel = stored_value("kernel", {DType::float32, {3, 3, 32, 32}});
  const Tensor weights = stored_value("weights", {DType::float32, {2048, 70}});
  const Tensor image = conv2d(float_input("x", {kB, 8, 8, 32}), kernel, {1, Padding::same});
  const Moments found = moments(image, {0, 1, 2});
  const Tensor hidden = relu((image - found.mean) / sqrt(found.variance + 1e-3));
  const Tensor logits = matmul(dropout(test_key(), reshape(hidden, {kB, -1}), 0.1), weights);
  const Tensor loss = -mean(log_softmax(logits));
  const Tensors slopes = gradients(loss, {kernel, weights});
  const Graph graph({loss}, {{"kernel", kernel - slopes[0] * 0.01}, {"weights", weights - slopes[1] * 0.01}});

  const Feed feed = random_feed(graph, 8);
  const Target target = make_target("cpu", 2);
  const auto store = std::make_shared<VariableStore>(target.device);
  for (const auto& [name, value] : feed.variables) {
    store->declare(name, {value.dtype(), shape_of(value.dims())});
    store->write(name, value);
  }
  Program program(graph, {"x", std::string(kClockInput)}, target, store);
  const Array clock = clock_value(7, 3, 0);
  const auto allocations_of_a_step = [&] {
    const std::int64_t before = allocations;
    program.run(feed.batch, std::array{&feed.inputs.at("x"), &clock}, nullptr);
    return allocations - before;
  };
  EXPECT_GT(allocations_of_a_step(), 0);
  EXPECT_EQ(allocations_of_a_step(), 0);
}

}  // namespace
}  // namespace lockstep::test
