#include <algorithm>
#include <set>

#include "lockstep/detail/text.h"
#include "lockstep/detail/written_numbers.h"
#include "records/readers.h"
#include "records/record_source.h"

namespace lockstep::detail::inline libtables {
namespace {

using data::FrameColumn;

constexpr const char* kFrameOrigin = "the frame";

std::int64_t rows_in(const FrameColumn& column) {
  if (column.numbers) {
    if (column.numbers->dims().empty()) reject("the column '", column.name, "' is one number, expected rows");
    return column.numbers->dims().front();
  }
  return column.list_ends.empty() ? std::ssize(column.values) : std::ssize(column.list_ends);
}

void check_frame(const data::Frame& frame) {
  if (frame.empty() || rows_in(frame.front()) == 0) reject(kFrameOrigin, ": found no rows");
  std::set<std::string_view> names;
  for (const FrameColumn& column : frame) {
    if (!names.insert(column.name).second)
      reject(kFrameOrigin, ": two columns are named '", column.name, '\'');
    if (rows_in(column) != rows_in(frame.front())) {
      reject(kFrameOrigin, ": the column '", column.name, "' has ", counted(rows_in(column), "row"),
             ", but '", frame.front().name, "' has ", rows_in(frame.front()));
    }
    const std::vector<std::size_t>& ends = column.list_ends;
    if (!std::ranges::is_sorted(ends) || (!ends.empty() && ends.back() != column.values.size()))
      reject(kFrameOrigin, ": the list_ends of '", column.name, "' must rise to its number of values");
  }
}

bool stays_array(const FrameColumn& column) {
  return column.numbers && (column.is_array || column.numbers->dims().size() > 1);
}

void pass_number(const Array& numbers, std::int64_t row, std::size_t column, RecordSink& sink) {
  switch (numbers.dtype()) {
    case DType::boolean: return sink.text(column, numbers.at(row) != 0 ? "true" : "false");
    case DType::int64: return sink.integer(column, numbers.values<std::int64_t>()[row]);
    case DType::int32:
    case DType::uint8: return sink.integer(column, static_cast<std::int64_t>(numbers.at(row)));
    case DType::float64: return sink.real(column, numbers.at(row));
    default: return sink.real(column, static_cast<float>(numbers.at(row)));
  }
}

struct ValuePasser {
  void operator()(std::monostate /*missing*/) const { sink.real(column, kNoNumber); }
  void operator()(std::int64_t value) const { sink.integer(column, value); }
  void operator()(double value) const { sink.real(column, value); }
  void operator()(const std::string& value) const { sink.text(column, value); }
  void operator()(const FrameColumn::Unreadable& value) const { sink.refuse(name, value.what); }

  RecordSink& sink;
  std::size_t column;
  const std::string& name;
};

void pass_cell(const FrameColumn& given, std::int64_t row, std::size_t column, RecordSink& sink) {
  if (given.numbers) return pass_number(*given.numbers, row, column, sink);
  const std::vector<std::size_t>& ends = given.list_ends;
  const std::size_t first = ends.empty() || row == 0 ? row : ends[row - 1];
  const std::size_t end = ends.empty() ? first + 1 : ends[row];
  for (std::size_t at = first; at < end; ++at)
    std::visit(ValuePasser{sink, column, given.name}, given.values[at]);
}

Dataset shared_array(const FrameColumn& column) {
  const Array& numbers = *column.numbers;
  std::vector<data::NamedArray> one;
  one.push_back({column.name, Array::wrap(numbers.dtype(), numbers.dims(),
                                          const_cast<std::byte*>(numbers.bytes().data()), column.numbers)});
  return data::from_arrays(std::move(one));
}

}  // namespace

void read_frame(const data::Frame& frame, RecordSink& sink) {
  std::vector<std::pair<const FrameColumn*, std::size_t>> columns;
  for (const FrameColumn& given : frame) {
    if (stays_array(given)) continue;
    if (const std::optional<std::size_t> column = sink.column(given.name))
      columns.emplace_back(&given, *column);
  }
  for (std::int64_t row = 0, rows = rows_in(frame.front()); row < rows; ++row) {
    sink.begin_row(row + 1);
    for (const auto& [given, column] : columns) pass_cell(*given, row, column, sink);
    sink.end_row();
  }
}

Dataset open_frame(const data::Frame& frame, data::CsvOptions options, std::vector<std::string> skip_columns,
                   RecordUse use, const CsvFallbacks& fallbacks) {
  check_frame(frame);
  std::vector<data::NamedDataset> features, labels;
  for (const FrameColumn& column : frame) {
    if (!stays_array(column) || std::erase(skip_columns, column.name) > 0) continue;
    (std::erase(options.labels, column.name) > 0 ? labels : features).push_back({"", shared_array(column)});
  }
  if (!std::ranges::all_of(frame, stays_array)) {
    const Dataset table = open_records(kFrameOrigin,
                                       {.format = TableFormat::frame,
                                        .options = options,
                                        .use = use,
                                        .fallbacks = fallbacks,
                                        .frame = &frame},
                                       skip_columns);
    if (features.empty() && labels.empty()) return table;
    features.insert(features.begin(), {"", table});
  } else if (use == RecordUse::training) {
    for (const std::vector<std::string>* unmet : {&options.labels, &skip_columns}) {
      if (!unmet->empty())
        reject(kFrameOrigin, ": there is no column '", unmet->front(), "'; ",
               suggest(unmet->front(), names_of(frame)));
    }
  }
  return data::zip(features, labels);
}

}  // namespace lockstep::detail::inline libtables
