#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "lockstep/detail/view.h"

namespace lockstep::detail::inline libinterop::keras {

/// A thread-safe HDF5 reader. It follows no link out of the file and loads no filter plug-in.
class Hdf5File {
 public:
  explicit Hdf5File(const std::filesystem::path& path);
  /// A file that is held in memory.
  explicit Hdf5File(std::string image);
  Hdf5File(const Hdf5File&) = delete;
  Hdf5File& operator=(const Hdf5File&) = delete;
  ~Hdf5File();

  bool contains(const std::string& path) const;
  /// The strings of an object's attribute; none if either is missing.
  std::vector<std::string> texts(const std::string& object, const std::string& attribute) const;
  /// The paths of the data sets in a group, at any depth; none if it is missing.
  std::vector<std::string> datasets_in(const std::string& group) const;
  /// The shape of a data set, or empty if it is missing. Rejects one that is not numeric or lacks its data.
  std::optional<Dims> dims(const std::string& dataset) const;
  /// Reads a data set into a floating-point view with the same number of elements.
  void read(const std::string& dataset, const View& into) const;

 private:
  std::string image_;
  std::int64_t file_;
};

using DatasetWriter = std::function<void(const std::string& dataset, const Array& values)>;
/// Makes a file of the float32 or float64 data sets that `fill` writes.
void write_hdf5(const std::filesystem::path& path, const std::function<void(const DatasetWriter&)>& fill);

}  // namespace lockstep::detail::inline libinterop::keras
