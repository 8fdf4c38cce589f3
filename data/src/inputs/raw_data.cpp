// Finding the columns of raw data for a model's inputs, and joining the encoded ones.
#include <algorithm>
#include <set>

#include "lockstep/detail/input_encoding.h"
#include "lockstep/detail/label_columns.h"

namespace lockstep::detail::inline libdata {
namespace {

class EncodedSource final : public SourceAdapter {
 public:
  EncodedSource(SourcePtr raw, std::vector<EncodedColumn> parts)
      : SourceAdapter(std::move(raw)), parts_(std::move(parts)) {
    columns_.clear();
    for (const EncodedColumn& part : parts_) columns_.push_back(part.source->columns()[part.column]);
  }

  void read(int column, Rows rows, Array& out) const override {
    parts_.at(column).source->read(parts_[column].column, rows, out);
  }
  std::string text(int column, std::int64_t row) const override { return inner_->text(raw(column), row); }
  std::string origin(int column) const override { return inner_->origin(raw(column)); }
  std::string locate(int column, std::int64_t row) const override { return inner_->locate(raw(column), row); }
  const ColumnProfile* profile(int /*column*/) const override { return nullptr; }

 private:
  int raw(int column) const { return parts_.at(column).raw_columns.front(); }

  std::vector<EncodedColumn> parts_;
};

}  // namespace

ColumnIndex::ColumnIndex(const Source& source) : source_(&source) {
  std::unordered_map<std::string_view, int> columns;
  for (int index = 0; const Column& column : source.columns()) columns.emplace(column.name, index++);
  columns_ = std::make_shared<decltype(columns)>(std::move(columns));
}

int ColumnIndex::find(std::string_view name) const {
  const auto found = columns_->find(name);
  return found != columns_->end() ? found->second : column_named(*source_, name);
}

RawData::RawData(const Dataset& dataset, std::span<const ModelInput> inputs)
    : dataset_(dataset), index_(*dataset.source()), inputs_(inputs) {
  std::vector<std::string> names;
  for (const ModelInput& input : inputs) {
    if (input.column.is_label && input.encoded_as<ArrayEncoding>()) names.push_back(input.column.name);
  }
  for (std::size_t at = 0; const int column : match_labels(*dataset.source(), names))
    labels_[names[at++]] = column;
}

int RawData::column_for(const ModelInput& input) const {
  const Source& source = *dataset_.source();
  const std::string& name = input.column.name;
  if (input.column.is_label && labels_.contains(name)) return labels_.at(name);
  const std::optional<int> named = find_column(source, input.column);
  if (input.column.is_label) return named ? *named : index_.find(name);
  if (named && !source.columns()[*named].is_label) return *named;

  std::set<std::string> read_by_labels;  // such as a column of weights
  for (const ModelInput& other : inputs_) {
    if (!other.column.is_label) continue;
    for (const Column& column : other.sources()) read_by_labels.insert(column.name);
  }
  std::vector<std::string> names;
  int last = 0;
  for (int index = 0; index < std::ssize(source.columns()); ++index) {
    const Column& column = source.columns()[index];
    if (column.is_label || read_by_labels.contains(column.name)) continue;
    names.push_back(column.name);
    last = index;
  }
  const auto is_feature = [](const ModelInput& other) { return !other.column.is_label; };
  if (names.size() == 1 && std::ranges::count_if(inputs_, is_feature) == 1) return last;
  reject("the model takes the feature '", name, "', but the data has ", names.empty() ? "none" : join(names));
}

Dataset joined(const Dataset& raw, std::vector<EncodedColumn> columns) {
  return with_batching_of(raw, std::make_shared<EncodedSource>(raw.source(), std::move(columns)));
}

}  // namespace lockstep::detail::inline libdata
