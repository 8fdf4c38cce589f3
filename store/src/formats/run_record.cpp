#include "lockstep/detail/run_record.h"

#include "formats/envelope.h"
#include "lockstep/detail/files.h"
#include "lockstep/detail/text.h"
#include "run_record.pb.h"

namespace lockstep::detail::inline libstore {
namespace {

constexpr const char* kRowsFile = "rows.pb";
constexpr Format kRowsFormat{"lockstep.rows", 1};

RowHistory load(const stored::RowHistory& in) {
  RowHistory history{.rows = in.rows(),
                     .checksum = in.checksum(),
                     .key_columns = {in.key_columns().begin(), in.key_columns().end()},
                     .keys = {in.keys().begin(), in.keys().end()},
                     .grouped = in.grouped(),
                     .share = in.share(),
                     .seed = in.seed(),
                     .held = HeldRows(in.held().begin(), in.held().end()),
                     .former_keys = {in.former_keys().begin(), in.former_keys().end()}};
  history.distinctive_columns.assign(in.distinctive_columns().begin(), in.distinctive_columns().end());
  history.file_names.assign(in.file_names().begin(), in.file_names().end());
  history.exact_cells.assign(in.exact_cells().begin(), in.exact_cells().end());
  for (const stored::RowHistory::Part& part : in.parts()) {
    if (part.keys_size() != history.rows) reject("it is damaged");
    history.parts.emplace_back(part.keys().begin(), part.keys().end());
  }
  for (const stored::RowHistory::Column& column : in.columns())
    history.columns[column.name()] = column.checksum();
  const auto fits = [&](const auto& of_rows) {
    return of_rows.empty() || std::ssize(of_rows) == history.rows;
  };
  if (history.held.empty() || std::ssize(history.held) > history.rows || !fits(history.keys) ||
      !fits(history.file_names) || !fits(history.exact_cells))
    reject("it is damaged");
  return history;
}

}  // namespace

std::string encode(const RunRecord& record) {
  stored::RunRecord out;
  out.set_job(record.job);
  out.set_data_checksum(record.data_checksum);
  out.set_recalibrated(record.recalibrated);
  if (record.warm_start) out.set_warm_start(*record.warm_start);
  if (record.traced) {
    out.set_graph(record.traced->graph);
    out.set_build(record.traced->build);
  }
  return out.SerializeAsString();
}

RunRecord decode_run_record(const std::string& bytes) {
  stored::RunRecord in;
  if (!in.ParseFromString(bytes)) reject("the checkpoint's record of its run is damaged");
  RunRecord record{in.job(), in.data_checksum(), in.recalibrated()};
  if (in.has_warm_start()) record.warm_start = in.warm_start();
  if (in.has_graph()) record.traced = {in.graph(), in.build()};
  return record;
}

std::optional<RowHistory> read_row_history(const std::filesystem::path& model_dir) {
  const std::filesystem::path file = model_dir / kRowsFile;
  if (std::error_code ignored; !std::filesystem::exists(file, ignored)) return std::nullopt;
  const std::string bytes = read_file(file);
  return located(file.string(), [&] {
    stored::RowHistory in;
    parse_with_envelope(kRowsFormat, bytes, in);
    return load(in);
  });
}

void write_row_history(const std::filesystem::path& model_dir, const RowHistory& history) {
  stored::RowHistory out;
  out.set_rows(history.rows);
  out.set_checksum(history.checksum);
  for (const auto& [name, sum] : history.columns) {
    stored::RowHistory::Column& column = *out.add_columns();
    column.set_name(name);
    column.set_checksum(sum);
  }
  out.mutable_key_columns()->Add(history.key_columns.begin(), history.key_columns.end());
  out.mutable_keys()->Add(history.keys.begin(), history.keys.end());
  out.set_grouped(history.grouped);
  out.set_share(history.share);
  out.set_seed(history.seed);
  out.mutable_held()->Add(history.held.begin(), history.held.end());
  out.mutable_former_keys()->Add(history.former_keys.begin(), history.former_keys.end());
  for (const auto& part : history.parts) out.add_parts()->mutable_keys()->Add(part.begin(), part.end());
  out.mutable_distinctive_columns()->Add(history.distinctive_columns.begin(),
                                         history.distinctive_columns.end());
  out.mutable_file_names()->Add(history.file_names.begin(), history.file_names.end());
  out.mutable_exact_cells()->Add(history.exact_cells.begin(), history.exact_cells.end());
  write_file(model_dir / kRowsFile, serialize_with_envelope(kRowsFormat, out));
}

}  // namespace lockstep::detail::inline libstore
