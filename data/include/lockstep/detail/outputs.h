// Results as files. Each is written by write_file(), so it is whole or absent.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <variant>
#include <vector>

#include "lockstep/array.h"

namespace lockstep::detail::inline libdata {

void write_npy(const std::filesystem::path& path, const Array& array);

struct OutputColumn {
  std::string name;
  std::variant<Array, std::vector<std::string>> values;  ///< one row, or one text, per row of the table
  /// One per element of a row. The default is the name, numbered as name_0, name_1, ... if there are several.
  std::vector<std::string> csv_headers;
  bool same_texts = false;  ///< every row has all of the texts; the first column may not be such

  /// The shape of `values`, rows first.
  Dims dims() const {
    const Array* array = std::get_if<Array>(&values);
    return array != nullptr ? array->dims() : Dims{std::ssize(std::get<std::vector<std::string>>(values))};
  }
};

/// Rejects a name that write_table() would, before the work of making the table.
void check_table_path(const std::filesystem::path& path);
/// Writes .npz, .csv or .jsonl, as the extension says.
void write_table(const std::filesystem::path& path, const std::vector<OutputColumn>& columns);

/// `image` is uint8 [height, width, 1 or 3].
std::string encode_png(const Array& image);
void write_png(const std::filesystem::path& path, const Array& image);

/// Lays out uint8 [N, height, width, 1 or 3] as one RGB image, each label above its `images_per_label`
/// consecutive images.
Array labelled_grid(const Array& images, const std::vector<std::string>& labels,
                    std::int64_t images_per_label);

}  // namespace lockstep::detail::inline libdata
