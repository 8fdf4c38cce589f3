#pragma once

#include <array>

#include "lockstep/detail/csv_like.h"
#include "lockstep/frame.h"

namespace lockstep::detail::inline libtables {

enum class TableFormat : std::uint8_t { csv, parquet, jsonl, tfrecord, frame };

/// As a job's `format` has them.
inline constexpr std::array<const char*, 5> kTableFormats = {"csv", "parquet", "jsonl", "tfrecord", "frame"};
inline const char* to_string(TableFormat format) {
  return kTableFormats.at(static_cast<std::size_t>(format));
}
/// None if the format is no table's.
std::optional<TableFormat> table_format_named(std::string_view name);

/// The format that the first bytes of a file show, or of the first file of a pattern or a Parquet folder.
/// Anything that shows no other format counts as CSV.
TableFormat table_format_of(const std::filesystem::path& path);
/// Rejects a file that is evidently of another format, and names that.
void require_table_format(const std::filesystem::path& file, TableFormat expected);

/// The rows of training, or rows for a model that may not need all their columns.
enum class RecordUse : std::uint8_t { training, evaluation, prediction };

/// As data::parquet(), data::jsonl() or data::tfrecord(). Outside training, a column that no table can hold
/// is left out.
Dataset open_records(TableFormat format, const std::filesystem::path& path, const data::CsvOptions& options,
                     const std::vector<std::string>& skip_columns, RecordUse use,
                     const CsvFallbacks& fallbacks = {});
/// The same for data::from_frame().
Dataset open_frame(const data::Frame& frame, data::CsvOptions options, std::vector<std::string> skip_columns,
                   RecordUse use, const CsvFallbacks& fallbacks = {});

}  // namespace lockstep::detail::inline libtables
