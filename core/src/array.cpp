#include "lockstep/array.h"

#include <algorithm>
#include <array>

#include "lockstep/detail/text.h"
#include "lockstep/detail/view.h"

namespace lockstep {
namespace {

using detail::reject;

constexpr std::array<std::string_view, 8> kDTypeNames = {"float32", "float64", "int32",   "int64",
                                                         "uint8",   "bool",    "float16", "bfloat16"};

std::size_t checked_bytes(DType dtype, const Dims& dims) {
  auto bytes = static_cast<std::int64_t>(size_of(dtype));
  for (const std::int64_t dim : dims) {
    if (dim < 0 || __builtin_mul_overflow(bytes, dim, &bytes)) reject("no array can have the shape ", dims);
  }
  return bytes;
}

}  // namespace

std::size_t size_of(DType dtype) {
  return detail::with_stored_type(dtype, [](auto element) { return sizeof element; });
}

bool is_floating(DType dtype) { return detail::widened(dtype) == DType::float32 || dtype == DType::float64; }

std::string to_string(DType dtype) { return std::string(kDTypeNames.at(static_cast<std::size_t>(dtype))); }

Array::Array(DType dtype, Dims dims)
    : dtype_(dtype), dims_(std::move(dims)), own_(checked_bytes(dtype_, dims_)) {}

Array::Array(const Array& other)
    : dtype_(other.dtype_), dims_(other.dims_), own_(other.bytes().begin(), other.bytes().end()) {}

Array& Array::operator=(const Array& other) {
  if (this == &other) return *this;
  dtype_ = other.dtype_;
  dims_ = other.dims_;
  own_.assign(other.bytes().begin(), other.bytes().end());
  shared_.reset();
  return *this;
}

Array Array::wrap(DType dtype, Dims dims, void* data, const std::shared_ptr<const void>& owner) {
  const std::size_t bytes = checked_bytes(dtype, dims);
  if ((data == nullptr && bytes > 0) || reinterpret_cast<std::uintptr_t>(data) % size_of(dtype) != 0)
    reject("an array of ", dtype, " needs memory at a multiple of ", size_of(dtype), " bytes");
  Array array;
  array.dtype_ = dtype;
  array.dims_ = std::move(dims);
  array.shared_ = {owner, static_cast<std::byte*>(data)};
  array.shared_bytes_ = bytes;
  return array;
}

Array Array::share() {
  if (!shared_) {
    const auto memory = std::make_shared<std::vector<std::byte>>(std::move(own_));
    *this = wrap(dtype_, dims_, memory->data(), memory);
  }
  return wrap(dtype_, dims_, shared_.get(), shared_);
}

bool Array::operator==(const Array& other) const {
  return dtype_ == other.dtype_ && dims_ == other.dims_ && std::ranges::equal(bytes(), other.bytes());
}

double Array::at(std::int64_t index) const {
  require_index(index);
  return detail::view_of(*this).get(index);
}

void Array::set(std::int64_t index, double value) {
  require_index(index);
  detail::view_of(*this).set(index, value);
}

Array Array::cast(DType dtype) const {
  Array result(dtype, dims_);
  detail::convert_elements(detail::view_of(*this), detail::view_of(result));
  return result;
}

void Array::resize_rows(std::int64_t rows) {
  if (dims_.empty()) reject("a scalar has no rows");
  if (shared_) *this = Array(*this);
  dims_.front() = rows;
  own_.resize(checked_bytes(dtype_, dims_));
}

void Array::assign(std::span<const std::byte> bytes) {
  if (bytes.size() != own_.size()) {
    reject("an array of shape ", dims_, " needs ", size(), " values, found ", bytes.size() / size_of(dtype_));
  }
  std::ranges::copy(bytes, own_.begin());
}

void Array::require_dtype(DType dtype) const {
  if (dtype != dtype_) reject("the array holds ", dtype_, ", not ", dtype);
}

void Array::require_index(std::int64_t index) const {
  if (index < 0 || index >= size()) reject("an array of shape ", dims_, " has no element ", index);
}

namespace detail::inline libcore {

void reject_half(DType dtype) {
  reject("found ", dtype, ", which only a graph can compute on; cast it to float32");
}

DType parse_dtype(std::string_view name) {
  const auto* found = std::ranges::find(kDTypeNames, name);
  if (found == kDTypeNames.end()) reject("unknown dtype '", name, "'");
  return static_cast<DType>(found - kDTypeNames.begin());
}

View view_of(const Array& array) {
  return {array.dtype(), array.dims(), const_cast<std::byte*>(array.bytes().data())};
}

Array copy_of(const View& view) {
  Array array(view.dtype, {view.dims.begin(), view.dims.end()});
  std::copy_n(view.data, view.bytes(), array.bytes().begin());
  return array;
}

bool is_finite(const Array& array) { return is_finite(array.dtype(), array.bytes()); }

// Does not stop at the first fault, so that the loop is vectorised.
bool is_finite(DType dtype, std::span<const std::byte> elements) {
  return !is_floating(dtype) || with_stored_type(dtype, [&]<class T>(T) {
    int faults = 0;
    for (const T value : std::span(reinterpret_cast<const T*>(elements.data()), elements.size() / sizeof(T)))
      faults |= std::isfinite(+value) ? 0 : 1;
    return faults == 0;
  });
}

void convert_elements(const View& from, const View& to) {
  with_stored_type(from.dtype, [&]<class From>(From) {
    with_stored_type(to.dtype, [&]<class To>(To) {
      std::transform(from.as<From>(), from.as<From>() + from.size(), to.as<To>(),
                     [](From value) { return convert<To>(value); });
    });
  });
}

}  // namespace detail::inline libcore
}  // namespace lockstep
