// How dtypes, dimensions and arrays cross into Python and back.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <optional>

#include "lockstep/array.h"

namespace lockstep::python {

namespace nb = nanobind;
using ReleasesGil = nb::call_guard<nb::gil_scoped_release>;

/// A multiple of the batch size, where any other dimension is an int.
struct BatchSize {
  std::int64_t multiple = 1;
};

/// From a name such as "float32", or from NumPy's dtype or scalar type.
std::optional<DType> dtype_from(nb::handle given);
/// Shares the memory of a dense array, which is then only read.
std::optional<Array> array_from(nb::handle given);
/// Hands the memory over.
nb::object to_numpy(Array array);

}  // namespace lockstep::python

namespace nanobind::detail {

/// A caster's work, which must not throw.
template <class Value, class Convert>
bool convert_into(Value& value, const Convert& convert) noexcept {
  try {
    auto converted = convert();
    if (converted) value = std::move(*converted);
    return converted.has_value();
  } catch (const std::exception&) {
    return false;
  }
}

template <>
struct type_caster<lockstep::DType> {
  NB_TYPE_CASTER(lockstep::DType, io_name("str | numpy.typing.DTypeLike", "str"))

  bool from_python(handle given, std::uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    return convert_into(value, [&] { return lockstep::python::dtype_from(given); });
  }
  static handle from_cpp(lockstep::DType dtype, rv_policy /*policy*/, cleanup_list* /*cleanup*/) noexcept {
    return PyUnicode_FromString(lockstep::to_string(dtype).c_str());
  }
};

template <>
struct type_caster<lockstep::Dim> {
  using BatchSize = lockstep::python::BatchSize;
  NB_TYPE_CASTER(lockstep::Dim, const_name("int | ") + const_name<BatchSize>())

  bool from_python(handle given, std::uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    if (BatchSize batch; try_cast(given, batch)) {
      value = lockstep::Dim::batch(batch.multiple);
      return true;
    }
    std::int64_t size = 0;
    const bool is_size = try_cast(given, size);
    value = size;
    return is_size;
  }
  static handle from_cpp(lockstep::Dim dim, rv_policy /*policy*/, cleanup_list* cleanup) noexcept {
    if (!dim.batched()) return PyLong_FromLongLong(dim.factor());
    return make_caster<BatchSize>::from_cpp(BatchSize{dim.factor()}, rv_policy::move, cleanup);
  }
};

template <>
struct type_caster<lockstep::Array> {
  NB_TYPE_CASTER(lockstep::Array, const_name("numpy.typing.NDArray[typing.Any]"))

  bool from_python(handle given, std::uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    return convert_into(value, [&] { return lockstep::python::array_from(given); });
  }
  static handle from_cpp(lockstep::Array array, rv_policy /*policy*/, cleanup_list* /*cleanup*/) noexcept {
    object result;
    if (!convert_into(result, [&] { return std::optional(lockstep::python::to_numpy(std::move(array))); }))
      return PyErr_NoMemory();
    return result.release();
  }
};

}  // namespace nanobind::detail
