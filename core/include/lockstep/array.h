#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "lockstep/dtype.h"
#include "lockstep/shape.h"

namespace lockstep {

/// A dense, row-major array in host memory. An Array owns its values, so a copy is a deep copy.
class Array {
 public:
  Array() = default;
  /// An array of zeros.
  Array(DType dtype, Dims dims);
  template <class T>
  Array(Dims dims, const std::vector<T>& values) : Array(dtype_of<T>(), std::move(dims)) {
    assign(std::as_bytes(std::span(values)));
  }

  DType dtype() const { return dtype_; }
  const Dims& dims() const { return dims_; }
  std::int64_t size() const { return element_count(dims_); }

  std::span<std::byte> bytes() { return bytes_; }
  std::span<const std::byte> bytes() const { return bytes_; }

  /// The elements. Throws unless T is their type.
  template <class T>
  std::span<T> values() {
    require_dtype(dtype_of<T>());
    return {reinterpret_cast<T*>(bytes_.data()), bytes_.size() / sizeof(T)};
  }
  template <class T>
  std::span<const T> values() const {
    require_dtype(dtype_of<T>());
    return {reinterpret_cast<const T*>(bytes_.data()), bytes_.size() / sizeof(T)};
  }

  /// One element by its row-major index, whatever the element type.
  double at(std::int64_t index) const;
  void set(std::int64_t index, double value);

  Array cast(DType dtype) const;
  /// Changes the first dimension, keeping the rows that remain.
  void resize_rows(std::int64_t rows);

  bool operator==(const Array&) const = default;

 private:
  void assign(std::span<const std::byte> bytes);
  void require_dtype(DType dtype) const;
  void require_index(std::int64_t index) const;

  DType dtype_ = DType::float32;
  Dims dims_ = {0};
  std::vector<std::byte> bytes_;
};

}  // namespace lockstep
