#include <dlpack/dlpack.h>

#include "lockstep/dlpack.h"
#include "support/harness.h"
#include "support/rejects.h"

namespace lockstep::test {
namespace {

/// A [2, 3] tensor as another library would hand it over.
struct Foreign {
  std::vector<float> values = {1, 2, 3, 4, 5, 6};
  Dims dims = {2, 3}, strides = {3, 1};
  int deletions = 0;
  DLManagedTensorVersioned tensor{
      .version = {1, 0},
      .manager_ctx = this,
      .deleter =
          [](DLManagedTensorVersioned* self) { ++static_cast<Foreign*>(self->manager_ctx)->deletions; },
      .flags = 0,
      .dl_tensor = {values.data(), {kDLCPU, 0}, 2, {kDLFloat, 32, 1}, dims.data(), strides.data(), 0}};
};

TEST(SharedArrays, ShareMemoryButCopiesDoNot) {
  Array first = floats({2}, {1, 2});
  const std::byte* const address = first.bytes().data();
  Array second = first.share();
  const Array copy = second;
  second.set(0, 9);
  EXPECT_EQ(second.bytes().data(), address);
  EXPECT_EQ(first.at(0), 9);
  EXPECT_EQ(copy.at(0), 1);
  first.resize_rows(3);
  first.set(1, 7);
  EXPECT_TRUE(first == floats({3}, {9, 7, 0}));
  EXPECT_TRUE(second == floats({2}, {9, 2}));
}

TEST(Dlpack, ADenseTensorIsSharedUntilItsLastArrayGoes) {
  Foreign foreign;
  {
    Array later;
    later = from_dlpack(&foreign.tensor).share();
    later.set(5, 60);
    EXPECT_EQ(foreign.values[5], 60);
    EXPECT_EQ(foreign.deletions, 0);
  }
  EXPECT_EQ(foreign.deletions, 1);
}

TEST(Dlpack, AStridedOrReadOnlyTensorIsCopied) {
  Foreign backwards, fixed;
  backwards.strides[0] = -1;
  backwards.strides[1] = 2;
  backwards.tensor.dl_tensor.byte_offset = sizeof(float);
  EXPECT_TRUE(from_dlpack(&backwards.tensor) == floats({2, 3}, {2, 4, 6, 1, 3, 5}));
  fixed.tensor.flags = DLPACK_FLAG_BITMASK_READ_ONLY;
  from_dlpack(&fixed.tensor).set(0, 9);
  EXPECT_EQ(fixed.values[0], 1);
  EXPECT_EQ(backwards.deletions + fixed.deletions, 2);
}

TEST(Dlpack, ARefusedTensorIsReleased) {
  Foreign on_gpu, small;
  on_gpu.tensor.dl_tensor.device.device_type = kDLCUDA;
  small.tensor.dl_tensor.dtype = {kDLInt, 16, 1};
  EXPECT_TRUE(rejects([&] { from_dlpack(&on_gpu.tensor); }, {"on a device"}));
  EXPECT_TRUE(rejects([&] { from_dlpack(&small.tensor); }, {"16 bits"}));
  EXPECT_EQ(on_gpu.deletions + small.deletions, 2);
}

TEST(Dlpack, EveryDtypeGoesOutAndComesBackInTheSameMemory) {
  using enum DType;
  for (const DType dtype : {float32, float64, float16, bfloat16, int32, int64, uint8, boolean}) {
    Array array = random_array(dtype, {2, 3, 4}, 1, 0, 2);
    DLManagedTensorVersioned* const tensor = to_dlpack(array.share());
    EXPECT_EQ(Dims(tensor->dl_tensor.strides, tensor->dl_tensor.strides + 3), (Dims{12, 4, 1}));
    const Array back = from_dlpack(tensor);
    EXPECT_TRUE(back == array);
    EXPECT_EQ(back.bytes().data(), array.bytes().data());
  }
}

}  // namespace
}  // namespace lockstep::test
