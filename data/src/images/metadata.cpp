#include "images/metadata.h"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "lockstep/detail/cell_text.h"
#include "lockstep/detail/csv_sample.h"
#include "lockstep/detail/files.h"
#include "lockstep/detail/name_index.h"
#include "lockstep/detail/text.h"
#include "lockstep/detail/text_encoding.h"

namespace lockstep::detail::inline libdata {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

constexpr std::int64_t kChunkBytes = 1 << 16;
constexpr std::string_view kExpectedLine =
    R"(expected an object such as {"file_name": "1.png", "text": "a red bag"})";
constexpr std::string_view kExpectedCoco = "expected COCO's object with 'images' and 'annotations'";

json parse_object(std::string_view text, std::string_view expected) {
  try {
    json value = json::parse(text);
    if (!value.is_object()) reject("found a JSON ", value.type_name(), ", ", expected);
    return value;
  } catch (const json::parse_error& error) {
    reject("found invalid JSON at ", text.find('\n') == std::string_view::npos ? "column " : "byte ",
           error.byte, ", ", expected);
  } catch (const json::out_of_range&) {
    reject("found a number too large to read, ", expected);
  }
}

const json& value_at(const json& object, const char* key) {
  if (!object.is_object()) reject("found a JSON ", object.type_name(), ", expected an object");
  const auto found = object.find(key);
  if (found != object.end()) return *found;
  std::vector<std::string> keys;
  for (const auto& item : object.items()) keys.push_back(item.key());
  reject("expected the key '", key, "', found ", keys.empty() ? "none" : join(keys));
}

std::string string_of(const json& value, const char* key) {
  if (!value.is_string()) reject(key, ": found a JSON ", value.type_name(), ", expected a string");
  return value.get<std::string>();
}

std::string string_at(const json& object, const char* key) { return string_of(value_at(object, key), key); }

const json& list_at(const json& object, const char* key) {
  const json& list = value_at(object, key);
  if (!list.is_array()) reject(key, ": found a JSON ", list.type_name(), ", expected a list");
  if (list.empty()) reject(key, ": the list is empty");
  return list;
}

std::string inside_folder(const std::string& file_name) {
  const fs::path name = fs::path(file_name).lexically_normal();
  if (name.empty() || name.is_absolute() || *name.begin() == ".." ||
      file_name.find('\0') != std::string::npos)
    reject("file_name: found ", quoted_excerpt(file_name), ", expected a path inside the folder");
  return name;
}

void add_line(std::string_view line, const std::string& place, FolderEntries& entries) {
  const json object = parse_object(line, kExpectedLine);
  const std::string file_name = inside_folder(string_at(object, "file_name"));
  const char* key = !object.contains("text") && object.contains("caption") ? "caption" : "text";
  if (!value_at(object, key).is_array()) return entries.push_back({file_name, string_at(object, key), place});
  for (const json& caption : list_at(object, key))
    entries.push_back({file_name, string_of(caption, key), place});
}

}  // namespace

FolderEntries read_metadata_jsonl(const fs::path& path) {
  FolderEntries entries;
  for (std::int64_t number = 0; const std::string& line : lines_of(path)) {
    const std::string place = cat(path, ':', ++number);
    if (!trimmed(line).empty()) located(place, [&] { add_line(line, place, entries); });
  }
  if (entries.empty()) reject(path, ": the file is empty, expected one line for each picture");
  return entries;
}

FolderEntries read_metadata_csv(const fs::path& path) {
  read_text_file(path);  // no `encoding` applies to this file, so its faults must not name that key
  SpillStore spill(kChunkBytes);
  TextFile file(path, "", spill, kChunkBytes);
  const Sample sample = sample_csv(file, {.skip_lines = 0});
  const std::vector<std::string>& header = sample.rows.front().cells;
  const NameIndex columns(header);
  const auto column_of = [&](const char* name) {
    if (const std::optional<std::size_t> column = columns.find(name)) return *column;
    reject(path, ": there is no column '", name, "'; ", suggest(name, header));
  };
  const std::size_t name = column_of("file_name");
  const std::size_t text = column_of(!columns.find("text") && columns.find("caption") ? "caption" : "text");
  FolderEntries entries;
  RecordReader reader(file, sample.separator, sample.start);
  while (const Record* row = reader.next()) {
    if (row->is_blank() || std::ranges::equal(row->cells, header)) continue;
    if (row->cells.size() != std::max(header.size(), sample.width) ||
        !std::ranges::all_of(std::span(row->cells).subspan(header.size()), &std::string_view::empty)) {
      reject_line(file, row->place.line, "found ", counted(std::ssize(row->cells), "cell"), ", expected ",
                  header.size(), ": ", quoted_excerpt(trimmed(row->raw)),
                  "; quote a cell that holds the separator");
    }
    const std::string place = cat(path, ": line ", row->place.line, ", column '", header[name], '\'');
    entries.push_back({located(place, [&] { return inside_folder(std::string(row->cells[name])); }),
                       std::string(row->cells[text]), place});
  }
  if (entries.empty()) reject(path, ": found a header and no rows, expected one row for each picture");
  return entries;
}

FolderEntries read_coco_captions(const fs::path& path) {
  const std::string contents = read_text_file(path);
  return located(path.native(), [&] {
    const json root = parse_object(contents, kExpectedCoco);
    std::map<std::string, std::string> file_names;  // by id, which may be a number or a string
    for (std::int64_t index = 0; const json& image : list_at(root, "images")) {
      located(cat("images[", index++, ']'), [&] {
        const std::string id = value_at(image, "id").dump();
        if (!file_names.emplace(id, inside_folder(string_at(image, "file_name"))).second)
          reject("the id ", id, " is taken by an earlier image");
      });
    }
    FolderEntries entries;
    for (const json& annotation : list_at(root, "annotations")) {
      const std::string place = cat("annotations[", entries.size(), ']');
      located(place, [&] {
        const std::string id = value_at(annotation, "image_id").dump();
        if (!file_names.contains(id)) reject("there is no image with the id ", id);
        entries.push_back({file_names[id], string_at(annotation, "caption"), cat(path, ": ", place)});
      });
    }
    return entries;
  });
}

FolderEntries read_caption_lines(const fs::path& path, const std::string& file_name) {
  FolderEntries entries;
  for (std::int64_t number = 0; const std::string& line : lines_of(path)) {
    ++number;
    if (!trimmed(line).empty())
      entries.push_back({file_name, std::string(trimmed(line)), cat(path, ':', number)});
  }
  if (entries.empty()) reject(path, ": the file is empty, expected a caption on each line");
  return entries;
}

}  // namespace lockstep::detail::inline libdata
