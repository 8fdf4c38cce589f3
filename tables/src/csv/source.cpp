
#include "csv/block_cache.h"
#include "csv/signs.h"
#include "lockstep/detail/cell_text.h"
#include "lockstep/detail/sources.h"

namespace lockstep::detail::inline libtables {
namespace {

void check_options(const data::CsvOptions& options) {
  if (const std::optional<char> mark = options.decimal; mark && mark != '.' && mark != ',') {
    reject("found the decimal mark ", quoted_excerpt({&*mark, 1}), ", expected '.' or ','");
  }
  if (const std::optional<char> c = options.separator;
      c && (!is_ascii(*c) || c == '"' || c == '\n' || c == '\r')) {
    reject("a separator must be an ASCII character, and no quote or line end");
  }
  if (const char c = options.quote.value_or('"'); c != '"' && c != '\'' && c != data::CsvOptions::kNoQuote)
    reject("found the quote ", quoted_excerpt({&c, 1}), ", expected a double or single quote, or none");
  if (options.skip_lines.value_or(0) < 0 || options.skip_footer.value_or(0) < 0) {
    reject("skip_lines and skip_footer must be 0 or more");
  }
}

constexpr std::int64_t kBlocksReadInOrder = 4;

class CsvSource final : public CellSource {
 public:
  CsvSource(const std::filesystem::path& pattern, const data::CsvOptions& options, CsvUse use,
            const CsvSizes& sizes, const CsvFallbacks& fallbacks)
      : origin_(pattern),
        use_(use),
        table_(pattern, options, use, sizes, fallbacks),
        cache_(table_, use == CsvUse::labelled ? kBlocksPerBuffer : kBlocksReadInOrder),
        in_memory_(cache_.load_all_blocks()) {
    for (const CsvTable::Column& column : table_.columns()) {
      // Stray text among numbers is a fault for read() to report.
      columns_.push_back({.name = column.name, .is_text = column.profile.texts > column.profile.numbers});
    }
    for (const std::string& label : options.labels) {
      if (use != CsvUse::labelled && !find_column(*this, label)) continue;
      columns_[column_named(*this, label)].is_label = true;
    }
    const auto as_read = std::make_shared<data::CsvOptions>(options);
    if (has_decimal_commas()) as_read->decimal = ',';
    for (Column& column : columns_) column.csv = as_read;
  }

  std::int64_t rows() const override { return table_.rows(); }
  const std::vector<Column>& columns() const override { return columns_; }
  Rows blocks() const override { return in_memory_ ? Rows() : table_.block_starts(); }
  Notes notes() const override { return table_.notes(); }
  const ColumnProfile* profile(int column) const override {
    return &table_.columns()[checked(column)].profile;
  }
  std::string origin(int /*column*/) const override { return origin_; }

  std::string locate(int column, std::int64_t row) const override {
    return table_.place(cache_.gather({&row, 1})->origin(0), checked(column));
  }

  std::string text(int column, std::int64_t row) const override {
    const std::shared_ptr<const RowStore> store = cache_.gather({&row, 1});
    return std::string(table_.value(store->cell(0, checked(column)), store->origin(0).file, column).text);
  }

  void cells(int column, Rows rows, Cells& out) const override {
    checked(column);
    const std::shared_ptr<const RowStore> store = cache_.gather(rows);
    out.storage = store;
    out.values.resize(rows.size());
    for (std::size_t row = 0; row < rows.size(); ++row)
      out.values[row] = table_.value(store->cell(row, column), store->origin(row).file, column);
  }

  void read(int column, Rows rows, Array& out) const override {
    const ColumnProfile& found = *profile(column);
    if (const std::string fault = mixed_signs(found); !fault.empty()) reject(fault);
    if (use_ != CsvUse::prediction && collides_in_float32(found)) {
      reject(origin_, ": the column '", columns_[column].name, "' has integers from ", found.low, " to ",
             found.high,
             ", which float32 cannot tell apart; subtract a constant from them, or read them with a feature "
             "column");
    }
    read_floats(*this, column, rows, out);
  }

 private:
  bool has_decimal_commas() const {
    for (std::size_t column = 0; column < columns_.size(); ++column) {
      if (table_.decimal_mark(0, column) == ',') return true;
    }
    return false;
  }

  std::size_t checked(int column) const {
    column_of(*this, column);
    return column;
  }

  std::string origin_;
  CsvUse use_;
  CsvTable table_;
  mutable BlockCache cache_;
  bool in_memory_;
  std::vector<Column> columns_;
};

}  // namespace

Dataset open_csv(const std::filesystem::path& pattern, const data::CsvOptions& options, CsvUse use,
                 const CsvSizes& sizes, const CsvFallbacks& fallbacks) {
  check_options(options);
  return Dataset(std::make_shared<CsvSource>(pattern, options, use, sizes, fallbacks));
}

Dataset csv_like(const std::filesystem::path& path, const data::CsvOptions& options,
                 const CsvFallbacks& fallbacks) {
  return open_csv(path, options, CsvUse::labelled, {}, fallbacks);
}

Dataset csv_to_predict(const std::filesystem::path& path, const data::CsvOptions& options,
                       const CsvFallbacks& fallbacks) {
  return open_csv(path, options, CsvUse::prediction, {},
                  {fallbacks.decimal.value_or('.'), fallbacks.encoding});
}

Dataset csv_of_numbers(const std::filesystem::path& path, const data::CsvOptions& options) {
  return open_csv(path, options, CsvUse::numbers);
}

}  // namespace lockstep::detail::inline libtables

namespace lockstep::data {

Dataset csv(const std::filesystem::path& path, const CsvOptions& options) {
  return detail::open_csv(path, options, detail::CsvUse::labelled);
}

}  // namespace lockstep::data
