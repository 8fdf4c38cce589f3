// A tree of settings, whatever format it was read from, in which each value knows where it was written.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libbase {

/// Where a value was written. Each part may be empty.
struct Place {
  std::string source;  ///< "job.yaml:12:5", or "command line".
  std::string key;     ///< "estimator.layers[1].units".
  std::string folder;  ///< What its paths are relative to; if empty, the working directory.

  Place child(std::string_view name) const;
  Place item(std::size_t index) const;
};

/// Nothing, a scalar, a list or an ordered map. A scalar is only text: its reader decides its type.
///
/// Copies are cheap and independent. They share their contents, so a reference from `job["a"].items()` or
/// `job["a"].text()` lasts for as long as `job` is left unchanged.
class Setting {
 public:
  using Entry = std::pair<std::string, Setting>;

  Setting() = default;
  static Setting null(Place place);
  static Setting scalar(std::string text, Place place = {});
  static Setting list(std::vector<Setting> items = {}, Place place = {});
  static Setting list_of(const std::vector<std::string>& texts);
  /// The keys must differ.
  static Setting map(std::vector<Entry> entries = {}, Place place = {});

  explicit operator bool() const { return contents_ != nullptr; }
  bool is_scalar() const;
  bool is_list() const;
  bool is_map() const;

  // Each accessor rejects a value of another form, but null counts as an empty list or map.

  /// Null if the key is absent, with a place that still names the key.
  Setting operator[](std::string_view key) const;
  const std::vector<Setting>& items() const;
  const std::vector<Entry>& entries() const;

  const std::string& text() const;
  /// Decimal and exact: "010" is 10, and "1e5" and "100_000" are 100000.
  std::int64_t integer() const;
  /// Always finite.
  double number() const;
  bool boolean() const;
  /// These three treat a scalar as a list of one.
  std::vector<std::int64_t> integers() const;
  std::vector<double> numbers() const;
  std::vector<std::string> texts() const;

  /// Replaces or appends an entry; null becomes a map. A value without a place gets one under this map.
  void set(std::string_view key, Setting value);
  void erase(std::string_view key);

  const Place& place() const { return place_; }
  /// "job.yaml:12:5: train.batch_size".
  std::string where() const;
  /// The value as a message shows it: "'adam'", "a list of 3 items", "a map" or "nothing".
  std::string summary() const;

  /// Throws an InputError that starts with where().
  template <class... Parts>
  [[noreturn]] void reject(const Parts&... parts) const {
    const std::string prefix = where();
    detail::reject(prefix, prefix.empty() ? "" : ": ", parts...);
  }

  /// Compares contents, and neither places nor the order of keys.
  bool operator==(const Setting& other) const;

 private:
  struct Contents;
  Setting(Contents contents, Place place);

  std::shared_ptr<const Contents> contents_;
  Place place_;
};

}  // namespace lockstep::detail::inline libbase
