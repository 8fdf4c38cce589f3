#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "arrays/npz.h"
#include "lockstep/detail/sources.h"
#include "lockstep/detail/text.h"
#include "lockstep/detail/unicode.h"

namespace lockstep::detail::inline libdata {
namespace {

using Table = std::vector<OutputColumn>;
using Texts = std::vector<std::string>;

std::int64_t row_count(const Table& table) { return table.front().dims().front(); }
std::int64_t row_width(std::span<const std::int64_t> dims) { return element_count(dims.subspan(1)); }

void check_table(const Table& table) {
  if (table.empty()) reject("a table needs at least one column");
  for (const OutputColumn& column : table) {
    if (column.same_texts) continue;
    const Dims dims = column.dims();
    if (dims.empty()) reject("the output '", column.name, "' is a scalar, expected one row for each input");
    if (dims.front() != row_count(table)) {
      reject("the output '", column.name, "' has ", counted(dims.front(), "row"), ", expected ",
             row_count(table));
    }
    if (std::ranges::count(table, column.name, &OutputColumn::name) > 1) {
      reject("two outputs are named '", column.name, "'");
    }
    if (!column.csv_headers.empty() && std::ssize(column.csv_headers) != row_width(dims)) {
      fail("the output '", column.name, "' of shape ", dims, " has ", column.csv_headers.size(), " headers");
    }
  }
}

bool is_number(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);  // from_chars takes no plus
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && end == text.data() + text.size() && std::isfinite(value);
}

/// Quotes as RFC 4180 does. An apostrophe keeps a spreadsheet from running text as a formula; a label such as
/// -1 is only a number to it, and stays as it is.
std::string csv_field(std::string text) {
  if (text.find_first_of("=+-@\t\r") == 0 && !is_number(text)) text.insert(text.begin(), '\'');
  if (!text.empty() && text.find_first_of(",;\"\t\r\n") == std::string::npos) return text;
  std::string quoted = "\"";
  for (const char c : text) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

Texts csv_headers(const OutputColumn& column) {
  if (!column.csv_headers.empty()) return column.csv_headers;
  const std::int64_t width = column.same_texts ? column.dims().front() : row_width(column.dims());
  if (width == 1) return {column.name};
  Texts headers;
  for (std::int64_t index = 0; index < width; ++index) headers.push_back(cat(column.name, '_', index));
  return headers;
}

void write_csv(FileWriter& file, const Table& table) {
  Texts fields;
  const auto end_line = [&] {
    file.write(join(fields, ",") + '\n');
    fields.clear();
  };
  for (const OutputColumn& column : table) {
    for (const std::string& header : csv_headers(column)) fields.push_back(csv_field(header));
  }
  end_line();
  for (std::int64_t row = 0, rows = row_count(table); row < rows; ++row) {
    for (const OutputColumn& column : table) {
      if (const Array* array = std::get_if<Array>(&column.values)) {
        const std::int64_t width = row_width(array->dims());
        for (std::int64_t index = row * width; index < (row + 1) * width; ++index) {
          fields.push_back(element_text(view_of(*array), index));
        }
      } else if (column.same_texts) {
        for (const std::string& text : std::get<Texts>(column.values)) fields.push_back(csv_field(text));
      } else {
        fields.push_back(csv_field(std::get<Texts>(column.values)[row]));
      }
    }
    end_line();
  }
}

/// The `index`-th sub-array of shape `dims`, as nested lists. JSON has only null for a NaN or an infinity.
void append_json(std::string& json, const View& values, std::span<const std::int64_t> dims,
                 std::int64_t index) {
  if (!dims.empty()) {
    json += '[';
    for (std::int64_t item = 0; item < dims.front(); ++item) {
      if (item > 0) json += ", ";
      append_json(json, values, dims.subspan(1), index * dims.front() + item);
    }
    json += ']';
  } else if (values.dtype == DType::boolean) {
    json += values.get<bool>(index) ? "true" : "false";
  } else {
    json += std::isfinite(values.get(index)) ? element_text(values, index) : "null";
  }
}

void write_jsonl(FileWriter& file, const Table& table) {
  for (std::int64_t row = 0, rows = row_count(table); row < rows; ++row) {
    std::string line;
    for (const OutputColumn& column : table) {
      line += cat(line.empty() ? "{" : ", ", json_string(column.name), ": ");
      if (const Array* array = std::get_if<Array>(&column.values)) {
        append_json(line, view_of(*array), std::span(array->dims()).subspan(1), row);
      } else if (column.same_texts) {
        Texts items = std::get<Texts>(column.values);
        for (std::string& item : items) item = json_string(item);
        line += cat('[', join(items), ']');
      } else {
        line += json_string(std::get<Texts>(column.values)[row]);
      }
    }
    file.write(line + "}\n");
  }
}

struct Format {
  std::string_view extension;
  void (*write)(FileWriter&, const Table&);
};

constexpr std::array<Format, 3> kFormats = {
    {{".npz", write_npz}, {".csv", write_csv}, {".jsonl", write_jsonl}}};

const Format& format_of(const std::filesystem::path& path) {
  const std::string extension = path.extension();
  const auto* found = std::ranges::find(kFormats, extension, &Format::extension);
  if (found == kFormats.end()) {
    reject(path, ": found ", extension.empty() ? "no extension" : cat("the extension ", extension),
           ", expected .npz, .csv or .jsonl");
  }
  return *found;
}

}  // namespace

void check_table_path(const std::filesystem::path& path) { format_of(path); }

void write_table(const std::filesystem::path& path, const Table& columns) {
  const Format& format = format_of(path);
  check_table(columns);
  write_file(path, [&](FileWriter& file) { format.write(file, columns); });
}

}  // namespace lockstep::detail::inline libdata
