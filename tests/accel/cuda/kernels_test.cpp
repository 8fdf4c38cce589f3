// The generated kernels and the host side, on the stand-ins, against the reference.

#include <algorithm>
#include <cmath>
#include <thread>

#include "accel/cuda/on_stand_ins.h"
#include "accel/cuda/stand_ins/machine.h"
#include "lockstep/detail/devices.h"
#include "lockstep/detail/op_check.h"
#include "lockstep/detail/ops/rows.h"
#include "lockstep/detail/variable_store.h"
#include "lockstep/distributed.h"
#include "support/harness.h"

namespace lockstep::test {
namespace {

using CudaKernels = OnStandIns;

Machine gpu() { return {.device = "cuda"}; }

TEST_F(CudaKernels, MatchTheReferenceOverTheOpTableInBothThreadOrders) {
  OpCheck check(make_target("cuda", 1));
  for (const char* order : {"forward", "reverse"}) {
    setenv("STAND_IN_THREAD_ORDER", order, 1);
    const OpCheck::Result result = check.run(2e-5, order == std::string_view("forward") ? 1 : 2);
    EXPECT_EQ(join(result.faults, "\n"), "") << order;
    RecordProperty(order, cat(check.plans().size(), " cases, largest error ", result.largest_error));
  }
  EXPECT_FALSE(check.run(0).faults.empty());  // float32 is not exact, so the check can fail
}

// cuDNN's stand-in has no deterministic engine for float64.
TEST_F(CudaKernels, ConvolveByThemselvesWhereCudnnCannot) {
  OpCheck check(make_target("cuda", 1), DType::float64, "conv");
  EXPECT_EQ(join(check.run(1e-12).faults, "\n"), "");
}

// The op table has too few ids to merge sorted runs.
TEST_F(CudaKernels, AddRowsInTheirOrderBitForBit) {
  Machine in_one_sum = judge();
  in_one_sum.grain = kOneGrainPerRank;
  const Tensor table = float_input("table", {40, 3}), rows = float_input("rows", {kB, 3});
  const Tensor ids = input("ids", {DType::int64, {kB}});
  const Rows merged = merge_rows({{ids - 1, rows}, {ids, rows * rows}});
  const Graph graph({gradients(sum(gather(table, ids) * rows), {table})[0], merged.ids, merged.values});
  for (const std::int64_t count : {129, 700}) {
    Feed feed = random_feed(graph, count);
    feed.inputs["ids"] = random_array(DType::int64, {count}, count, 0, 40);
    EXPECT_TRUE(run(graph, feed, gpu()).outputs == run(graph, feed, in_one_sum).outputs) << count;
  }
}

TEST_F(CudaKernels, RoundToSixteenBitsAsTheHostDoes) {
  std::vector<float> values = {0, -0.0F, HUGE_VALF, -HUGE_VALF, NAN, 65504, 65519, 65520, 3.4e38F};
  for (int exponent = -27; exponent < 17; ++exponent) {
    for (const float fraction : {1.0F, 1.5F, 1 + 0x1p-11F, 1 + 0x3p-11F, 1 + 0x1p-8F, -1 - 0x3p-8F, 1.9999F})
      values.push_back(std::ldexp(fraction, exponent));
  }
  const Tensor x = float_input("x", {kB});
  const Graph graph(
      {cast(cast(x, DType::float16), DType::float32), cast(cast(x, DType::bfloat16), DType::float32)});
  const Feed feed{std::ssize(values), {{"x", floats({std::ssize(values)}, values)}}};
  EXPECT_TRUE(close(run(graph, feed, gpu()).outputs, run(graph, feed, judge()).outputs, 0));
}

TEST_F(CudaKernels, PassOverNansInASearchAsTheHostDoes) {
  const Graph graph({argmax(float_input("x", {kB, 70}))});
  Feed feed = random_feed(graph, 4);
  for (std::int64_t at = 0; at < 70; ++at) feed.inputs["x"].set(at, at == 33 ? NAN : -HUGE_VAL);
  for (const std::int64_t at : {70, 141, 279}) feed.inputs["x"].set(at, NAN);
  EXPECT_TRUE(run(graph, feed, gpu()).outputs == run(graph, feed, judge()).outputs);
}

TEST_F(CudaKernels, KeepTheVarianceBesideALargeMeanOverManyBlocks) {
  const Graph graph({moments(float_input("x", {kB, 3}), {0}).variance});
  const Feed feed{20000, {{"x", random_array(DType::float32, {20000, 3}, 1, 999, 1001)}}};
  EXPECT_TRUE(close(run(graph, feed, gpu()).outputs, run(graph, feed, judge()).outputs, 1e-5));
}

/// Adds looked-up rows to a variable, through enough kernels to be worth a graph.
class CudaSteps : public OnStandIns {
 protected:
  CudaSteps() {
    store_->declare("total", {DType::float32, {2}});
    store_->write("total", floats({2}, {0, 0}));
  }

  static Graph graph() {
    const Tensor rows =
        gather(constant(floats({3, 2}, {1, 2, 10, 20, 100, 200})), input("ids", {DType::int32, {kB}}));
    const Tensor added = sum(rows, {0});
    return Graph({added}, {{"total", stored_value("total", type_of(added)) + added}});
  }
  static Array step(Program& program, const std::vector<std::int32_t>& ids) {
    const Array feed({std::ssize(ids)}, ids);
    return copy_of(program.run(std::ssize(ids), std::array{&feed}, nullptr)[0]);
  }

  Target target_ = make_target("cuda", 1);
  std::shared_ptr<VariableStore> store_ = std::make_shared<VariableStore>(target_.device);
  Program program_{graph(), {"ids"}, target_, store_};
};

TEST_F(CudaSteps, AreReplayedWithNewInputsAndAfterTheArenaHasMoved) {
  for (const int id : {0, 1, 2}) EXPECT_EQ(step(program_, {id}).at(0), std::pow(10, id));
  EXPECT_EQ(target_.device->activity(), "replayed 2 CUDA graphs");
  EXPECT_EQ(step(program_, std::vector(500, 0)).at(0), 500);
  for (const int id : {2, 1, 0}) EXPECT_EQ(step(program_, {id}).at(0), std::pow(10, id));
  EXPECT_EQ(store_->read("total"), floats({2}, {722, 1444}));
}

TEST_F(CudaSteps, TakeWhatWasUploadedDuringTheStepBefore) {
  Array feed({1}, std::vector{0});
  std::shared_ptr<void> ahead;
  for (int turn = 0; turn < 7; ++turn) {
    const std::shared_ptr<void> current = std::exchange(ahead, nullptr);
    const auto read_next = [&] {
      feed.set(0, (turn + 1) % 3);
      ahead = target_.device->upload_ahead(feed.bytes());
      feed.set(0, 9);  // which only an upload that comes late would see
    };
    const Array* const fed = &feed;
    EXPECT_EQ(program_.run(1, {&fed, 1}, nullptr, {.meanwhile = read_next})[0].get(0),
              std::pow(10, turn % 3));
  }
  EXPECT_EQ(target_.device->activity(), "replayed 4 CUDA graphs");
  ahead.reset();
  feed.set(0, 2);
  EXPECT_EQ(program_.run(1, std::array<const Array*, 1>{&feed}, nullptr)[0].get(0), 100);
}

TEST_F(CudaSteps, LeaveNoGraphThatNamesFreedMemory) {
  for (int turn = 0; turn < 2; ++turn) step(program_, {0});
  {
    Program other(graph(), {"ids"}, target_, store_);
    for (int turn = 0; turn < 2; ++turn) step(other, {0});
    EXPECT_EQ(stand_in::live_graphs(), 2);
  }
  EXPECT_EQ(stand_in::live_graphs(), 1);
}

TEST_F(CudaSteps, ReportABadIdAsTheCpuDoesAndGoOn) {
  EXPECT_TRUE(
      rejects([&] { step(program_, {1, 3}); }, {"found the class or id 3, expected an integer from 0 to 2"}));
  EXPECT_EQ(step(program_, {1, 2}).at(0), 110);
}

TEST_F(CudaSteps, RunFromSeveralThreads) {
  std::vector<std::jthread> threads;
  for (const int id : {0, 1, 2}) {
    threads.emplace_back([&, id] {
      Program own(graph(), {"ids"}, target_, store_);
      for (int turn = 0; turn < 10; ++turn) EXPECT_EQ(step(own, {id}).at(0), std::pow(10, id));
    });
  }
  threads.clear();
  EXPECT_EQ(store_->read("total"), floats({2}, {1110, 2220}));
}

TEST_F(CudaSteps, SayWhenMemoryIsShort) {
  EXPECT_TRUE(fails([&] { target_.device->allocate(std::size_t{1} << 40); },
                    "out of memory: cannot allocate 1048576 MiB"));
}

using CudaRanks = OnStandIns;

// Shards are uneven, and then one is empty. Three steps go through issuing, capturing and replaying.
TEST_F(CudaRanks, GiveWhatOneRankGivesThroughEveryCollective) {
  if (!runs_on_ranks(3)) return;
  const Tensor x = float_input("x", {kB, 40}), ids = input("ids", {DType::int64, {kB}});
  const Tensor table = stored_value("table", {DType::float32, {7, 40}}, true);
  const Tensor wide = stored_value("wide", {DType::float32, {40, 60}}),
               bias = stored_value("bias", {DType::float32, {60}});
  const Tensor y = matmul(roll(x, 1, 0) + gather(table, ids), wide) + bias;
  const Tensor loss = mean(moments(y, {0}).variance + max(y, {0})) + mean(square(softmax(y, 0)));
  const Tensors slopes = gradients(loss, {table, wide, bias});
  const Graph graph({loss, y}, {{"table", table - 0.01 * slopes[0]},
                                {"wide", wide - 0.01 * slopes[1]},
                                {"bias", bias - 0.01 * slopes[2]}});

  Target target = make_target("cuda", 1, world()->rank());
  const std::shared_ptr<Communicator> ranks = target.device->connect(world(), 60);
  target.exchange = {.placement = ranks->exchange()->placement(), .large_bytes = 8, .bucket_bytes = 512};
  std::set<std::string> kernels;
  for (const std::int64_t batch : {50, 2}) {
    Feed feed = random_feed(graph, batch);
    feed.inputs["ids"] = random_array(DType::int64, {batch}, 1, 0, 7);
    const Outcome outcome = run_on(graph, feed, target, 3, ranks.get());
    EXPECT_TRUE(close(outcome.all(), run(graph, feed, judge(), 3).all(), 1e-4)) << batch;
    for (const KernelReport& kernel : outcome.report.kernels) kernels.insert(kernel.name);
  }
  for (const char* name : {"all_reduce", "all_gather", "all_to_all", "start_sum", "start_gather", "finish"})
    EXPECT_TRUE(kernels.contains(name)) << name;
}

TEST_F(CudaRanks, BroadcastAndCompress) {
  if (!runs_on_ranks(2)) return;
  const std::shared_ptr<Backend> device = make_target("cuda", 1, world()->rank()).device;
  const std::shared_ptr<Communicator> ranks = device->connect(world(), 60);
  const int rank = ranks->rank().index;
  const Buffer data = device->allocate(12);
  const auto refill = [&] {
    device->upload(floats({3}, {1.001F + rank, 10.0F + rank, 100.0F + rank}).bytes(), data.get());
  };
  const auto read = [&](const Buffer& buffer, std::int64_t count) {
    Array values(DType::float32, {count});
    device->download(buffer.get(), values.bytes());
    return values;
  };
  refill();
  ranks->broadcast({data.get(), 12}, 1, device->stream());
  EXPECT_EQ(read(data, 3).at(2), 101);
  refill();
  ranks->exchange()->start_sum(reinterpret_cast<float*>(data.get()), 3, {2}, true, device->stream());
  ranks->exchange()->finish(device->stream());
  EXPECT_EQ(read(data, 3), floats({3}, {3, 21, 201}));
}

TEST_F(CudaRanks, LetABlockingCollectivePassMostOfALargeGradient) {
  if (!runs_on_ranks(2)) return;
  constexpr std::int64_t kCount = (2 << 21) + 5;
  const std::shared_ptr<Backend> device = make_target("cuda", 1, world()->rank()).device;
  const std::shared_ptr<Communicator> ranks = device->connect(world(), 60);
  Array values({kCount}, std::vector(kCount, 1.0F));
  const Buffer gradient = device->allocate(kCount * 4), statistic = device->allocate(4);
  device->upload(values.bytes(), gradient.get());
  device->upload(values.bytes().first(4), statistic.get());
  const auto summed_so_far = [&] {
    device->download(gradient.get(), values.bytes());
    return std::ranges::count(values.values<float>(), 2);
  };
  const auto block = [&] {
    ranks->all_reduce(statistic.get(), 1, DType::float32, Combiner::sum, device->stream());
  };
  block();
  ranks->exchange()->start_sum(reinterpret_cast<float*>(gradient.get()), kCount, {2}, false,
                               device->stream());
  EXPECT_EQ(summed_so_far(), 1 << 21);
  block();
  EXPECT_EQ(summed_so_far(), 2 << 21);
  ranks->exchange()->finish(device->stream());
  EXPECT_EQ(summed_so_far(), kCount);
}

TEST_F(CudaRanks, TurnOffWhatMayHangOrNotRepeatUnlessAsked) {
  setenv("NCCL_NVLS_ENABLE", "1", 1);
  if (!runs_on_ranks(1)) return;
  make_target("cuda", 1).device->probe();
  EXPECT_STREQ(std::getenv("NCCL_GRAPH_REGISTER"), "0");
  EXPECT_STREQ(std::getenv("NCCL_NVLS_ENABLE"), "1");
}

// The stand-in refuses a collective that is in a graph on some ranks only.
TEST_F(CudaRanks, CaptureAgainTogetherWhenOneHasMovedItsMemory) {
  if (!runs_on_ranks(2)) return;
  const std::shared_ptr<Backend> device = make_target("cuda", 1, world()->rank()).device;
  const std::shared_ptr<Communicator> ranks = device->connect(world(), 60);
  Buffer data = device->allocate(4);
  for (int step = 0; step < 6; ++step) {
    if (step == 3 && ranks->rank().index == 1) data = device->allocate(4);
    Array value = floats({}, {static_cast<float>(step)});
    device->upload(value.bytes(), data.get());
    ranks->all_reduce(data.get(), 1, DType::float32, Combiner::sum, device->stream());
    device->download(data.get(), value.bytes());
    EXPECT_EQ(value.at(0), 2 * step);
  }
  EXPECT_EQ(device->activity(), "replayed 4 CUDA graphs");
}

}  // namespace
}  // namespace lockstep::test
