// Several data sets side by side, with their rows paired in order or at random.

#include <algorithm>
#include <filesystem>
#include <iterator>
#include <set>
#include <unordered_map>
#include <utility>

#include "combining/copies.h"
#include "lockstep/detail/permutation.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libdata {
namespace {

using data::NamedDataset;

struct ZipPart {
  std::string name;
  SourcePtr source;
  bool is_label = false;
};

/// In training, each pass over the inner rows has its own order. Otherwise the rows just start again.
class ReshuffledSource final : public CopiesSource {
 public:
  using CopiesSource::CopiesSource;
  Rows blocks() const override { return {}; }

 private:
  std::int64_t original(std::int64_t row) const override {
    const std::int64_t count = inner_->rows();
    if (!read_draws.training) return row % count;
    const std::uint64_t key = draw_key("unpaired", read_draws.seed, read_draws.epoch);
    return permuted(row % count, count, threefry(threefry(key, read_draws.variant), row / count));
  }
};

class ZipSource final : public CellSource {
 public:
  ZipSource(std::vector<ZipPart> parts, std::int64_t rows, bool are_paired)
      : parts_(std::move(parts)), rows_(rows), are_paired_(are_paired) {
    for (std::size_t part = 0; part < parts_.size(); ++part) add_columns(part);
    std::set<std::pair<std::string, bool>> names;
    for (const Column& column : columns_) {
      if (!names.emplace(column.name, column.is_label).second)
        reject("zip: two columns are named '", column.name, "'; give their data sets different names");
    }
    for (const ZipPart& part : parts_) {
      const Rows starts = checked_blocks(*part.source);
      if (blocks_.empty()) blocks_ = {starts.begin(), std::ranges::lower_bound(starts, rows_)};
    }
  }

  std::int64_t rows() const override { return rows_; }
  const std::vector<Column>& columns() const override { return columns_; }
  Rows blocks() const override { return blocks_; }

  void read(int column, Rows rows, Array& out) const override {
    check_read(*this, column, rows, out);
    const ScopedSetting own(read_draws, draws_for(column));
    source_of(column).read(places_[column].column, rows, out);
  }
  void cells(int column, Rows rows, Cells& out) const override {
    const ScopedSetting own(read_draws, draws_for(column));
    read_cells(source_of(column), places_[column].column, rows, out);
  }
  std::string text(int column, std::int64_t row) const override {
    const ScopedSetting own(read_draws, draws_for(column));
    return source_of(column).text(places_[column].column, row);
  }
  std::string locate(int column, std::int64_t row) const override {
    const ScopedSetting own(read_draws, draws_for(column));
    return source_of(column).locate(places_[column].column, row);
  }
  std::string origin(int column) const override { return source_of(column).origin(places_[column].column); }
  const ColumnProfile* profile(int column) const override {
    return column_profile(source_of(column), places_[column].column);
  }
  Notes notes() const override {
    Notes all;
    for (const ZipPart& part : parts_)
      std::ranges::copy(reading_notes(*part.source), std::back_inserter(all));
    return all;
  }

 private:
  struct Place {
    std::size_t part;
    int column;
  };

  void add_columns(std::size_t part) {
    const auto& [name, source, is_label] = parts_[part];
    const std::vector<Column>& own = source->columns();
    const bool has_one_feature = std::ranges::count(own, false, &Column::is_label) == 1;
    for (int index = 0; index < std::ssize(own); ++index) {
      Column& column = columns_.emplace_back(own[index]);
      const bool takes_name = own.size() == 1 || (has_one_feature && !column.is_label);
      if (!name.empty()) column.name = takes_name ? name : cat(name, '/', column.name);
      column.is_label = column.is_label || is_label;
      places_.push_back({part, index});
    }
  }

  const Source& source_of(int column) const { return *parts_[places_.at(column).part].source; }

  ReadDraws draws_for(int column) const {
    ReadDraws draws = read_draws;
    std::uint64_t& differing = are_paired_ ? draws.function : draws.variant;
    differing = threefry(differing ^ stream_key("zip"), places_.at(column).part);
    return draws;
  }

  std::vector<ZipPart> parts_;
  std::int64_t rows_;
  bool are_paired_;
  std::vector<Column> columns_;
  std::vector<Place> places_;
  std::vector<std::int64_t> blocks_;
};

std::string title_of(const NamedDataset& named) {
  const Source& source = *named.dataset.source();
  if (!named.name.empty()) return cat('\'', named.name, '\'');
  return source.columns().empty() ? "a data set" : source.origin(0);
}

std::int64_t rows_of(const NamedDataset& named) { return named.dataset.source()->rows(); }

constexpr const char* kUnaligned = ". For images that need not line up, set ZipOptions::aligned to false";

/// Refuses the first file whose namesake in another part lies in another row, as when each lacks a file.
void refuse_misplaced_namesakes(const Source& zipped) {
  std::unordered_map<std::string, std::pair<int, std::int64_t>> places;
  for (int column = 0; column < std::ssize(zipped.columns()); ++column) {
    if (!zipped.columns()[column].is_file) continue;
    std::string previous;
    for (std::int64_t row = 0; row < zipped.rows(); ++row) {
      const std::string name = std::filesystem::path(zipped.text(column, row)).replace_extension();
      if (name == std::exchange(previous, name)) continue;
      const auto [first_column, first_row] = places.try_emplace(name, column, row).first->second;
      if (first_column == column || first_row == row) continue;
      reject("zip pairs ", zipped.locate(column, row), " with ", zipped.locate(first_column, row),
             ", and not with ", zipped.locate(first_column, first_row), "; a file may be missing",
             kUnaligned);
    }
  }
}

void require_aligned(const Source& zipped) {
  const std::vector<Column>& columns = zipped.columns();
  const auto first = std::ranges::find(columns, true, &Column::is_file);
  for (const Column& other : columns) {
    if (!other.is_file) continue;
    const bool same_size = other.dims[0] == first->dims[0] && other.dims[1] == first->dims[1];
    if (other.random_flip == first->random_flip && other.random_crop == first->random_crop &&
        (same_size || other.random_crop == 0))
      continue;
    reject("zip: '", first->name, "' and '", other.name,
           "' would be flipped or cropped differently; give them the same random_flip, and the same "
           "random_crop and size, or crop them in map()",
           kUnaligned);
  }
}

/// Gives the zip the batch size that its parts have.
Dataset batched_like(const std::vector<NamedDataset>& all, SourcePtr source) {
  const Dataset zipped(std::move(source));
  std::int64_t size = 0;
  for (const NamedDataset& named : all) {
    const std::int64_t own = named.dataset.batch_size();
    if (size > 0 && own > 0 && own != size)
      reject("zip: found the batch sizes ", size, " and ", own, "; call batch() on the zip instead");
    size = std::max(size, own);
  }
  return size > 0 ? zipped.batch(size) : zipped;
}

}  // namespace
}  // namespace lockstep::detail::inline libdata

namespace lockstep::data {

Dataset zip(const std::vector<NamedDataset>& features, const std::vector<NamedDataset>& labels,
            const ZipOptions& options) {
  using detail::reject;
  using detail::rows_of;
  using detail::title_of;
  std::vector<NamedDataset> all = features;
  all.insert(all.end(), labels.begin(), labels.end());
  if (all.empty()) reject("zip: found no data sets");
  std::vector<detail::ZipPart> parts;
  parts.reserve(all.size());
  for (const NamedDataset& named : all) {
    if (named.dataset.shuffled()) {
      reject("zip: ", title_of(named),
             " is shuffled; call shuffle() on the zip to keep the pairs, or use zip_unpaired()");
    }
    if (rows_of(named) != rows_of(all.front()) && !options.shortest) {
      reject("zip: ", title_of(named), " has ", detail::counted(rows_of(named), "row"), ", but ",
             title_of(all.front()), " has ", rows_of(all.front()),
             "; set ZipOptions::shortest to drop the rest, or use zip_unpaired()");
    }
    parts.push_back({named.name, named.dataset.source(), parts.size() >= features.size()});
  }
  const std::int64_t rows = rows_of(std::ranges::min(all, {}, rows_of));
  const auto zipped = std::make_shared<detail::ZipSource>(std::move(parts), rows, true);
  if (options.aligned) {
    detail::require_aligned(*zipped);
    detail::refuse_misplaced_namesakes(*zipped);
  }
  return detail::batched_like(all, zipped);
}

Dataset zip_unpaired(const std::vector<NamedDataset>& datasets) {
  if (datasets.empty()) detail::reject("zip: found no data sets");
  const std::int64_t rows = detail::rows_of(std::ranges::max(datasets, {}, detail::rows_of));
  std::vector<detail::ZipPart> parts;
  parts.reserve(datasets.size());
  for (const auto& [name, dataset] : datasets)
    parts.push_back({name, std::make_shared<detail::ReshuffledSource>(dataset.source(), rows)});
  return detail::batched_like(datasets, std::make_shared<detail::ZipSource>(std::move(parts), rows, false));
}

}  // namespace lockstep::data
