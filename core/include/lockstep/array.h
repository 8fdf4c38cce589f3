#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "lockstep/dtype.h"
#include "lockstep/shape.h"

namespace lockstep {

/// A dense, row-major array in host memory. A copy is always a deep copy, which owns its values; only
/// wrap() and share() give arrays that share memory.
class Array {
 public:
  Array() = default;
  /// An array of zeros.
  Array(DType dtype, Dims dims);
  template <class T>
  Array(Dims dims, const std::vector<T>& values) : Array(dtype_of<T>(), std::move(dims)) {
    assign(std::as_bytes(std::span(values)));
  }

  /// Without this, the {} of a scalar would be taken for a dtype, and int64 values for its dimensions.
  template <class T>
  Array(std::initializer_list<std::int64_t> dims, const std::vector<T>& values) : Array(Dims(dims), values) {}

  Array(const Array& other);
  Array(Array&&) noexcept = default;
  Array& operator=(const Array& other);
  Array& operator=(Array&&) noexcept = default;
  ~Array() = default;

  /// An array in memory that something else made. It holds `owner` for as long as it uses the memory; without
  /// one, the caller keeps the memory alive.
  static Array wrap(DType dtype, Dims dims, void* data, const std::shared_ptr<const void>& owner = {});
  /// Another array in the same memory, which lives as long as either of them.
  Array share();

  DType dtype() const { return dtype_; }
  const Dims& dims() const { return dims_; }
  std::int64_t size() const { return element_count(dims_); }

  std::span<std::byte> bytes() { return shared_ ? std::span(shared_.get(), shared_bytes_) : std::span(own_); }
  std::span<const std::byte> bytes() const { return const_cast<Array&>(*this).bytes(); }

  /// The elements. Throws unless T is their type.
  template <class T>
  std::span<T> values() {
    require_dtype(dtype_of<T>());
    return {reinterpret_cast<T*>(bytes().data()), bytes().size() / sizeof(T)};
  }
  template <class T>
  std::span<const T> values() const {
    return const_cast<Array&>(*this).values<T>();
  }

  /// One element by its row-major index, whatever the element type.
  double at(std::int64_t index) const;
  void set(std::int64_t index, double value);

  Array cast(DType dtype) const;
  /// Changes the first dimension, keeping the rows that remain. The array then shares its memory no more.
  void resize_rows(std::int64_t rows);

  bool operator==(const Array& other) const;

 private:
  void assign(std::span<const std::byte> bytes);
  void require_dtype(DType dtype) const;
  void require_index(std::int64_t index) const;

  DType dtype_ = DType::float32;
  Dims dims_ = {0};
  std::vector<std::byte> own_;
  std::shared_ptr<std::byte> shared_;  ///< if set, the memory in place of own_
  std::size_t shared_bytes_ = 0;
};

}  // namespace lockstep
