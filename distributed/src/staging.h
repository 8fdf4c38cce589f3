#pragma once

#include <cstddef>
#include <memory>
#include <new>

namespace lockstep::detail::inline libdistributed {

/// Cache-line-aligned scratch memory. It only grows, so steps after the first allocate nothing.
class Staging {
 public:
  std::byte* reserve(std::size_t bytes) {
    if (bytes > capacity_) {
      data_.reset(static_cast<std::byte*>(::operator new(bytes, kAlignment)));
      capacity_ = bytes;
    }
    return data_.get();
  }

 private:
  static constexpr std::align_val_t kAlignment{64};
  struct Release {
    void operator()(std::byte* data) const { ::operator delete(data, kAlignment); }
  };

  std::unique_ptr<std::byte, Release> data_;
  std::size_t capacity_ = 0;
};

}  // namespace lockstep::detail::inline libdistributed
