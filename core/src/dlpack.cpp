#include "lockstep/dlpack.h"

#include <dlpack/dlpack.h>

#include <algorithm>
#include <array>
#include <memory>

#include "lockstep/detail/shapes.h"
#include "lockstep/detail/text.h"

namespace lockstep {
namespace {

using detail::reject;

struct DlpackType {
  DType dtype;
  DLDataTypeCode code;
};

constexpr std::array<DlpackType, 8> kDlpackTypes = {{{DType::float32, kDLFloat},
                                                     {DType::float64, kDLFloat},
                                                     {DType::float16, kDLFloat},
                                                     {DType::bfloat16, kDLBfloat},
                                                     {DType::int32, kDLInt},
                                                     {DType::int64, kDLInt},
                                                     {DType::uint8, kDLUInt},
                                                     {DType::boolean, kDLBool}}};

DType dtype_for(DLDataType given) {
  for (const auto& [dtype, code] : kDlpackTypes) {
    if (given.code == code && given.bits == 8 * size_of(dtype) && given.lanes == 1) return dtype;
  }
  reject("from_dlpack: no dtype has the type code ", int{given.code}, " with ", int{given.bits},
         " bits; convert to float32, int32, int64, uint8 or bool");
}

bool is_row_major(const Dims& dims, const std::int64_t* strides) {
  std::int64_t expected = 1;
  for (std::size_t axis = dims.size(); strides != nullptr && axis-- > 0; expected *= dims[axis]) {
    if (dims[axis] != 1 && strides[axis] != expected) return false;
  }
  return true;
}

struct Exported {
  Array array;
  Dims dims, strides;
  DLManagedTensorVersioned tensor;
};

}  // namespace

Array from_dlpack(DLManagedTensorVersioned* tensor) {
  if (tensor == nullptr) reject("from_dlpack: expected a tensor, found a null pointer");
  const std::shared_ptr<DLManagedTensorVersioned> owner(tensor, [](DLManagedTensorVersioned* own) {
    if (own->deleter != nullptr) own->deleter(own);
  });
  if (tensor->version.major != DLPACK_MAJOR_VERSION)
    reject("from_dlpack: expected DLPack ", DLPACK_MAJOR_VERSION, ", found ", tensor->version.major);
  const DLTensor& given = tensor->dl_tensor;
  if (given.device.device_type != kDLCPU && given.device.device_type != kDLCUDAHost)
    reject("from_dlpack: the tensor is on a device; copy it to the host first");
  if (given.ndim < 0 || given.ndim > detail::kMaxRank)
    reject("from_dlpack: expected at most ", detail::kMaxRank, " axes, found ", given.ndim);
  const DType dtype = dtype_for(given.dtype);
  const Dims dims(given.shape, given.shape + given.ndim);
  const auto width = static_cast<std::int64_t>(size_of(dtype));
  std::byte* const data = static_cast<std::byte*>(given.data) + given.byte_offset;

  const bool dense = is_row_major(dims, given.strides);
  const bool aligned = reinterpret_cast<std::uintptr_t>(data) % width == 0;
  if (dense && aligned && (tensor->flags & DLPACK_FLAG_BITMASK_READ_ONLY) == 0)
    return Array::wrap(dtype, dims, data, owner);

  Array copy(dtype, dims);
  detail::Strides strides = detail::broadcast_strides(dims, dims.size());
  if (!dense) std::copy_n(given.strides, dims.size(), strides.begin());
  for (std::int64_t index = 0, count = copy.size(); index < count; ++index)
    std::copy_n(data + detail::strided_offset(index, dims, strides) * width, width,
                &copy.bytes()[index * width]);
  return copy;
}

DLManagedTensorVersioned* to_dlpack(Array array) {
  auto own = std::make_unique<Exported>();  // which zeroes the flags
  own->array = std::move(array);
  own->dims = own->array.dims();
  own->strides.assign(own->dims.size(), 1);
  for (std::size_t axis = own->dims.size(); axis-- > 1;)
    own->strides[axis - 1] = own->strides[axis] * own->dims[axis];
  const DType dtype = own->array.dtype();
  own->tensor.version = {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION};
  own->tensor.manager_ctx = own.get();
  own->tensor.deleter = [](DLManagedTensorVersioned* self) {
    delete static_cast<Exported*>(self->manager_ctx);
  };
  own->tensor.dl_tensor = {
      .data = own->array.bytes().data(),
      .device = {kDLCPU, 0},
      .ndim = static_cast<std::int32_t>(own->dims.size()),
      .dtype = {static_cast<std::uint8_t>(std::ranges::find(kDlpackTypes, dtype, &DlpackType::dtype)->code),
                static_cast<std::uint8_t>(8 * size_of(dtype)), 1},
      .shape = own->dims.data(),
      .strides = own->strides.data(),
      .byte_offset = 0};
  return &own.release()->tensor;
}

}  // namespace lockstep
