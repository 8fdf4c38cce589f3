#pragma once

#include <cstdint>
#include <mutex>
#include <span>
#include <unordered_map>
#include <vector>

namespace lockstep::detail::inline libdata {

/// Rows that were costly to make, within a budget. It keeps the first that it is given: every epoch reads
/// each row once in a new order, so replacing them would gain nothing. Safe to use from several threads.
class RowCache {
 public:
  explicit RowCache(std::size_t bytes) : room_(bytes) {}

  /// Returns whether the row was there.
  bool read(std::int64_t row, std::span<float> out) const;
  void offer(std::int64_t row, std::span<const float> values);

 private:
  mutable std::mutex mutex_;
  std::size_t room_;
  std::unordered_map<std::int64_t, std::vector<float>> rows_;
};

}  // namespace lockstep::detail::inline libdata
