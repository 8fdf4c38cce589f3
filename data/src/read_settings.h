// Settings for the reads of one thread. They are not arguments of Source::read, so that they pass through
// every source adapter, including a user's.
#pragma once

#include <cstdint>
#include <map>
#include <tuple>
#include <utility>
#include <vector>

#include "lockstep/dataset.h"

namespace lockstep::detail::inline libdata {

/// All that the random choices of a read depend on, apart from the row.
struct ReadDraws {
  bool training = false;  ///< turns on augmentation
  std::int64_t seed = 0, epoch = 0;
  /// Tells apart the copies of a repeated row, and the parts of an unpaired zip.
  std::uint64_t variant = 0;
  /// Tells apart the users' functions. Image folders ignore it, so paired images are cropped alike.
  std::uint64_t function = 0;

  auto operator<=>(const ReadDraws&) const = default;
};
inline thread_local ReadDraws read_draws;

/// Outside training, image files are made this many pixels higher and wider, and centre-cropped.
inline thread_local std::int64_t centre_crop_margin = 0;
/// If set, how image files are fitted, in place of the way of their folder.
inline thread_local const std::optional<data::ImageFit>* image_fit = nullptr;

/// Gives a setting a value until the end of the scope.
template <class T>
class ScopedSetting {
 public:
  ScopedSetting(T& setting, T value) : setting_(setting), before_(std::exchange(setting, value)) {}
  ScopedSetting(const ScopedSetting&) = delete;
  ScopedSetting& operator=(const ScopedSetting&) = delete;
  ~ScopedSetting() { setting_ = before_; }

 private:
  T& setting_;
  T before_;
};

/// Spans the reads of one batch. A user's function makes all columns of a row at once, but a source is read
/// a column at a time, so the other columns wait here.
class BatchScope {
 public:
  using Key = std::tuple<const data::Source*, ReadDraws, std::vector<std::int64_t>>;
  using Results = std::map<Key, std::vector<Array>>;

  BatchScope() : outermost_(current, current != nullptr ? current : &own_) {}
  /// Those of the thread's outermost scope.
  static Results& results() { return *current; }

 private:
  static inline thread_local Results* current = nullptr;

  Results own_;
  ScopedSetting<Results*> outermost_;
};

}  // namespace lockstep::detail::inline libdata
