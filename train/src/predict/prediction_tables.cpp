#include <algorithm>
#include <array>
#include <numeric>

#include "lockstep/detail/files.h"
#include "lockstep/detail/outputs.h"
#include "lockstep/detail/table.h"
#include "predict/prediction_writer.h"

namespace lockstep::detail::inline libtrain {
namespace {

using OutputColumns = std::vector<OutputColumn>;

/// In a CSV or Parquet file, these say nothing that a head's class and probabilities do not.
constexpr std::array kImpliedByProbabilities = {"probabilities", "logits", "logistic", "all_class_ids"};

void add_flat_classes(const std::string& head, Predictions& predictions, OutputColumns& table) {
  const std::string prefix = head.empty() ? "" : head + '/';
  table.push_back({prefix + "class", predictions.classes(head)});
  std::vector<std::string> written = {prefix + "class_ids"};
  if (std::ranges::count(predictions.arrays, prefix + "probabilities", &data::NamedArray::name) > 0) {
    std::vector<std::string> headers = predictions.all_classes.at(head);
    for (std::string& name : headers) name = cat(prefix, "probability_", name);
    table.push_back({prefix + "probabilities", predictions[prefix + "probabilities"], headers});
    for (const char* name : kImpliedByProbabilities) written.push_back(prefix + name);
  }
  std::erase_if(predictions.arrays,
                [&](const data::NamedArray& named) { return std::ranges::count(written, named.name) > 0; });
}

OutputColumns columns_of(Predictions predictions, bool is_flat) {
  OutputColumns table, last;
  for (const auto& [head, names] : predictions.all_classes) {
    const std::string prefix = head.empty() ? "" : head + '/';
    if (is_flat) {
      add_flat_classes(head, predictions, table);
    } else {
      table.push_back({prefix + "classes", predictions.classes(head)});
      last.push_back({.name = prefix + "all_classes", .values = names, .same_texts = true});
    }
  }
  for (data::NamedArray& named : predictions.arrays) table.push_back({named.name, std::move(named.array)});
  table.insert(table.end(), last.begin(), last.end());
  return table;
}

bool has_column(const OutputColumns& table, const std::string& name) {
  return std::ranges::any_of(table, [&](const OutputColumn& column) {
    return column.name == name || std::ranges::count(column.csv_headers, name) > 0;
  });
}

/// Only a file with types says that its 7 is no 007.
OutputColumn::Type type_of_copy(const ColumnProfile* profile) {
  using enum OutputColumn::Type;
  if (profile == nullptr || !profile->is_typed_as_numbers) return verbatim;
  return profile->whole && std::max(-profile->low, profile->high) < 1e16 ? integer : real;
}

class PredictionTable final : public PredictionWriter {
 public:
  PredictionTable(const std::filesystem::path& file, SourcePtr rows, const WriteOptions& options)
      : is_flat_(extension_of(file) == ".csv" || extension_of(file) == ".parquet"), rows_(std::move(rows)) {
    if (options.output_range) reject("output_range would do nothing, since ", file, " is a table");
    const std::vector<Column>& columns = rows_->columns();
    const bool has_one_file = std::ranges::count(columns, true, &Column::is_file) == 1;
    for (int index = 0; index < std::ssize(columns); ++index) {
      if (columns[index].is_file)
        copied_.emplace_back(has_one_file ? "file" : columns[index].name + "/file", index);
    }
    for (const std::string& name : options.keep) {
      const int index = located("keep", [&] { return column_named(*rows_, name); });
      if (row_width(columns[index]) != 1)
        reject("keep: the column '", name, "' holds arrays, expected one value in each row");
      if (std::ranges::count(copied_, index, &Copied::second) == 0)
        copied_.emplace_back(columns[index].name, index);
    }
    writer_ = table_writer(file);
  }

  void add(const SavedModel& /*model*/, Predictions batch) override {
    std::vector<std::int64_t> rows(batch.arrays.front().array.dims().front());
    std::iota(rows.begin(), rows.end(), batch.first_row);
    OutputColumns table = columns_of(std::move(batch), is_flat_);
    for (std::ptrdiff_t place = 0; const auto& [name, column] : copied_) {
      OutputColumn copy{has_column(table, name) ? "input/" + name : name, texts_of(column, rows)};
      copy.type = type_of_copy(column_profile(*rows_, column));
      // Nobody asked for `file`, so the predictions keep their places.
      table.insert(rows_->columns()[column].is_file ? table.end() : table.begin() + place++, std::move(copy));
    }
    writer_->add(table);
  }
  void finish() override { writer_->finish(); }

 private:
  using Copied = std::pair<std::string, int>;

  std::vector<std::string> texts_of(int column, Rows rows) const {
    std::vector<std::string> texts;
    texts.reserve(rows.size());
    if (const Column& described = rows_->columns()[column]; described.is_file || described.has_names) {
      for (const std::int64_t row : rows) texts.push_back(rows_->text(column, row));
      return texts;
    }
    Cells cells;
    read_cells(*rows_, column, rows, cells);
    for (const Cell& cell : cells.values)
      texts.emplace_back(cell.is_missing() ? cell.missing_word : cell.text);
    return texts;
  }

  bool is_flat_;
  SourcePtr rows_;
  std::vector<Copied> copied_;  ///< the columns of the data to write, by their names in the output
  std::unique_ptr<TableWriter> writer_;
};

}  // namespace

std::unique_ptr<PredictionWriter> table_of_predictions(const std::filesystem::path& file, SourcePtr rows,
                                                       const WriteOptions& options) {
  return std::make_unique<PredictionTable>(file, std::move(rows), options);
}

}  // namespace lockstep::detail::inline libtrain
