#include "casters.h"

#include <algorithm>
#include <array>

namespace lockstep::python {
namespace {

using nb::dlpack::dtype_code;

struct ElementType {
  DType dtype;
  dtype_code code;

  nb::dlpack::dtype dlpack() const {
    return {static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(8 * size_of(dtype)), 1};
  }
};

constexpr std::array<ElementType, 8> kElementTypes = {{{DType::float32, dtype_code::Float},
                                                       {DType::float64, dtype_code::Float},
                                                       {DType::int32, dtype_code::Int},
                                                       {DType::int64, dtype_code::Int},
                                                       {DType::uint8, dtype_code::UInt},
                                                       {DType::boolean, dtype_code::Bool},
                                                       {DType::float16, dtype_code::Float},
                                                       {DType::bfloat16, dtype_code::Bfloat}}};

}  // namespace

std::optional<DType> dtype_from(nb::handle given) {
  if (given.is_none()) return std::nullopt;  // which NumPy takes for float64
  const auto name = nb::cast<std::string>(
      nb::isinstance<nb::str>(given) ? nb::borrow(given)
                                     : nb::module_::import_("numpy").attr("dtype")(given).attr("name"));
  const auto* found =
      std::ranges::find(kElementTypes, name, [](ElementType type) { return to_string(type.dtype); });
  return found == kElementTypes.end() ? std::nullopt : std::optional(found->dtype);
}

std::optional<Array> array_from(nb::handle given) {
  using Dense = nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>;
  const auto dense = std::make_shared<Dense>();
  if (!nb::try_cast(given, *dense, false)) return std::nullopt;
  const auto* type = std::ranges::find(kElementTypes, dense->dtype(), &ElementType::dlpack);
  if (type == kElementTypes.end()) return std::nullopt;
  return Array::wrap(type->dtype, Dims(dense->shape_ptr(), dense->shape_ptr() + dense->ndim()),
                     const_cast<void*>(dense->data()), dense);
}

nb::object to_numpy(Array array) {
  if (array.dtype() == DType::bfloat16) array = array.cast(DType::float32);  // NumPy has none
  auto* owned = new Array(std::move(array));
  const nb::capsule owner(owned, [](void* pointer) noexcept { delete static_cast<Array*>(pointer); });
  const std::vector<std::size_t> shape(owned->dims().begin(), owned->dims().end());
  return nb::ndarray<nb::numpy>(
             owned->bytes().data(), shape.size(), shape.data(), owner, nullptr,
             std::ranges::find(kElementTypes, owned->dtype(), &ElementType::dtype)->dlpack())
      .cast();
}

}  // namespace lockstep::python
