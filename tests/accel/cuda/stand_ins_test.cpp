// The other tests mean something only if the stand-ins catch these mistakes.

#include "accel/cuda/on_stand_ins.h"
#include "cuda/runtime/kernel_library.h"
#include "lockstep/detail/devices.h"
#include "lockstep/distributed.h"

namespace lockstep::test {
namespace {

using namespace detail;
using namespace detail::cuda;

constexpr std::size_t kBytes = kBlockThreads * sizeof(int);

class CudaStandIns : public OnStandIns {
 protected:
  CudaStandIns() { kernels_.load(*gpu_); }

  void launch(const TaskPtr& kernel, const std::byte* data, StreamId stream_id = StreamId::compute) {
    kernel->issue(*gpu_, std::array{Word{1}, word(data)}, stream_id);
  }
  testing::AssertionResult reports(std::string_view fragment) {
    return fails([&] { gpu_->synchronize(); }, fragment);
  }

  std::shared_ptr<Gpu> gpu_ = toolkit().open(0);
  Gpu::Memory data_ = gpu_->allocate(kBytes), pinned_ = gpu_->allocate_pinned(kBytes);
  KernelLibrary kernels_;
  TaskPtr write_ = kernels_.add({"write", {"int*"}, "p0[threadIdx.x] = 1;\n"});
  TaskPtr increment_ = kernels_.add({"increment", {"int*"}, "p0[threadIdx.x] += 1;\n"});
  TaskPtr unguarded_ =
      kernels_.add({"unguarded",
                    {"int*"},
                    "__shared__ int s;\nif (threadIdx.x == 0) s = p0[0] + 1;\np0[threadIdx.x] = s;\n"});
  TaskPtr wide_ = kernels_.add({"wide", {"int*"}, "if (threadIdx.x == 0) store(p0, Pack<int, 4>{});\n"});
};

TEST_F(CudaStandIns, RejectAHostPointer) {
  std::array<std::byte, kBytes> host{};
  launch(write_, host.data());
  EXPECT_TRUE(reports("a host pointer"));
  gpu_->multiply({DType::float32, DType::float32, false, false, false, 1, 2, 2, 2}, host.data(), host.data(),
                 data_.get(), StreamId::compute);
  EXPECT_TRUE(reports("a host pointer"));
  EXPECT_TRUE(fails([&] { gpu_->upload(host.data(), data_.get(), kBytes, StreamId::copy); }, "not pinned"));
  EXPECT_DEATH(*static_cast<volatile std::byte*>(data_.get()) = {}, "");
}

TEST_F(CudaStandIns, RejectAnAccessOutOfBounds) {
  launch(write_, data_.get());
  gpu_->synchronize();
  launch(write_, data_.get() + sizeof(int));
  EXPECT_TRUE(reports("out of bounds"));
  const std::byte* const freed = gpu_->allocate(kBytes).get();
  launch(write_, freed);
  EXPECT_TRUE(reports("out of bounds"));
}

TEST_F(CudaStandIns, RejectAMisalignedPack) {
  launch(wide_, data_.get() + 16);
  gpu_->synchronize();
  launch(wide_, data_.get() + 8);
  EXPECT_TRUE(reports("misaligned"));
}

TEST_F(CudaStandIns, RejectAReadThatIsNotOrderedAfterItsWrite) {
  launch(increment_, data_.get());
  EXPECT_TRUE(reports("nothing has written"));
  launch(write_, data_.get(), StreamId::copy);
  launch(increment_, data_.get());
  EXPECT_TRUE(reports("not ordered after its write"));
  gpu_->record(0, StreamId::copy);
  gpu_->await(0, StreamId::compute);
  launch(increment_, data_.get());
  EXPECT_NO_THROW(gpu_->synchronize());
}

TEST_F(CudaStandIns, RejectPinnedMemoryThatChangesUnderACopy) {
  *pinned_ = std::byte{1};
  gpu_->upload(pinned_.get(), data_.get(), kBytes, StreamId::compute);
  *pinned_ = std::byte{2};
  EXPECT_TRUE(reports("the host changed memory"));
}

TEST_F(CudaStandIns, RejectAGraphWithALooseEnd) {
  const auto fork_without_join = [&] {
    gpu_->record(0, StreamId::compute);
    gpu_->await(0, StreamId::exchange);
    launch(write_, data_.get(), StreamId::exchange);
  };
  EXPECT_TRUE(fails([&] { gpu_->capture(fork_without_join); }, "has not joined"));
}

TEST_F(CudaStandIns, ShowAMissingBarrierInOneThreadOrder) {
  std::vector<int> last_elements;
  for (const char* order : {"reverse", "forward"}) {
    setenv("STAND_IN_THREAD_ORDER", order, 1);
    launch(write_, data_.get());
    launch(unguarded_, data_.get());
    gpu_->download(data_.get(), pinned_.get(), kBytes, StreamId::compute);
    gpu_->synchronize();
    last_elements.push_back(reinterpret_cast<const int*>(pinned_.get())[kBlockThreads - 1]);
  }
  EXPECT_EQ(last_elements, (std::vector{0, 2}));
}

TEST_F(CudaStandIns, RejectMismatchedCollectives) {
  if (!runs_on_ranks(2)) return;
  const std::shared_ptr<Backend> device = make_target("cuda", 1, world()->rank()).device;
  const std::shared_ptr<Communicator> ranks = device->connect(world(), 60);
  const Buffer data = device->allocate(kBytes);
  const auto sum = [&] {
    ranks->all_reduce(data.get(), 1 + ranks->rank().index, DType::float32, Combiner::sum, device->stream());
  };
  EXPECT_TRUE(fails(sum, "mismatched collectives"));
  EXPECT_TRUE(fails(sum, "after NCCL had been aborted"));
}

}  // namespace
}  // namespace lockstep::test
