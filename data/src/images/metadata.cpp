#include "images/metadata.h"

#include <algorithm>
#include <array>
#include <map>
#include <nlohmann/json.hpp>

#include "lockstep/detail/cell_text.h"
#include "lockstep/detail/csv_sample.h"
#include "lockstep/detail/files.h"
#include "lockstep/detail/images.h"
#include "lockstep/detail/name_index.h"
#include "lockstep/detail/text.h"
#include "lockstep/detail/text_encoding.h"

namespace lockstep::detail::inline libdata {
namespace {

namespace fs = std::filesystem;
using data::Annotation;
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

/// Which of a file's fields hold what is wanted.
struct ChosenFields {
  ChosenFields(const std::vector<std::string>& fields, Annotation wanted) {
    const NameIndex index(fields);
    const auto first_of = [&](std::initializer_list<const char*> names) -> std::optional<std::size_t> {
      for (const char* candidate : names) {
        if (const auto found = index.find(candidate)) return found;
      }
      return std::nullopt;
    };
    name = first_of({"file_name", "file", "image", "image_name", "image_path", "path"});
    split = first_of({"split"});
    if (wanted != Annotation::labels) text = first_of({"text", "caption", "captions", "prompt"});
    if (!text && wanted != Annotation::labels && index.find("comment_number"))
      text = index.find("comment");  // Flickr30k
    if (!text && wanted != Annotation::captions) {
      text = first_of({"label", "class"});
      kind = Annotation::labels;
    }
    if (name && text) return;
    lack = cat("it has ", fields.empty() ? "no field" : quoted_excerpt(join(fields)), ", and no ",
               !name                            ? "file_name"
               : wanted == Annotation::labels   ? "label"
               : wanted == Annotation::captions ? "text, caption or prompt"
                                                : "text, caption, prompt or label");
  }

  std::optional<std::size_t> name, text, split;
  Annotation kind = Annotation::captions;
  std::string lack;  ///< empty if it has both
};

/// The first line decides whether the file has captions or labels.
void add_line(const json& object, Annotation wanted, const std::string& place, Metadata& metadata) {
  std::vector<std::string> keys;
  for (const auto& item : object.items()) keys.push_back(item.key());
  const ChosenFields fields(keys, metadata.entries.empty() ? wanted : metadata.kind);
  metadata.kind = fields.kind;
  metadata.lack = fields.lack;
  if (!fields.lack.empty() && !metadata.entries.empty()) reject(fields.lack);
  if (!fields.lack.empty()) return;
  const std::string file_name = string_at(object, keys[*fields.name].c_str());
  const char* key = keys[*fields.text].c_str();
  const json& value = object[key];
  const std::string split = fields.split && object[keys[*fields.split]].is_string()
                                ? string_at(object, keys[*fields.split].c_str())
                                : "";
  if (fields.kind == Annotation::labels) {
    metadata.entries.push_back(
        {file_name, value.is_number() || value.is_boolean() ? value.dump() : string_of(value, key), place,
         split});
    return;
  }
  for (const json& caption : value.is_array() ? list_at(object, key) : json::array({value}))
    metadata.entries.push_back({file_name, string_of(caption, key), place, split});
}

Metadata read_json_lines(const fs::path& path, Annotation wanted) {
  Metadata metadata{.lack = "the file is empty"};
  for (std::int64_t number = 0; const std::string& line : lines_of(path)) {
    const std::string place = cat(path, ':', ++number);
    if (trimmed(line).empty()) continue;
    located(place, [&] { add_line(parse_object(line, kExpectedLine), wanted, place, metadata); });
    if (metadata.entries.empty()) break;
  }
  return metadata;
}

/// Flickr's own lines, such as "1.jpg#0<TAB>A dog runs", which have neither a header nor quoting.
FolderEntries read_numbered_captions(const fs::path& path) {
  FolderEntries entries;
  for (std::int64_t number = 0; const std::string& line : lines_of(path)) {
    const std::string place = cat(path, ':', ++number);
    if (trimmed(line).empty()) continue;
    const std::size_t tab = line.find('\t');
    const std::string name = line.substr(0, std::min(tab, line.rfind('#', tab)));
    if (entries.empty() && (tab == std::string::npos || !is_image_name(name))) break;
    if (tab == std::string::npos)
      reject(place, ": found ", quoted_excerpt(line), ", expected a file's name, a tab and a caption");
    entries.push_back({name, normalized_text(line.substr(tab + 1)), place});
  }
  return entries;
}

Metadata read_table(const fs::path& path, Annotation wanted) {
  // No `encoding` or `separator` applies to this file, so the faults that would name those are found here.
  if (trimmed(read_text_file(path)).empty()) return {.lack = "the file is empty"};
  if (FolderEntries entries = wanted == Annotation::labels ? FolderEntries() : read_numbered_captions(path);
      !entries.empty())
    return {std::move(entries)};
  SpillStore spill(kChunkBytes);
  TextFile file(path, "", spill, kChunkBytes);
  const std::string first_line(RecordReader(file, {}).next_line().value_or(""));
  const std::size_t mark = first_line.find_first_of(",;\t|");
  const bool declares = first_line.starts_with("sep=") || mark == std::string::npos;
  const Sample sample =
      sample_csv(file, {.separator = declares ? std::nullopt : std::optional(first_line[mark]),
                        .skip_lines = 0,
                        .quote = data::CsvOptions::kNoQuote});
  RecordReader reader(file, {.separator = sample.syntax.separator, .is_metadata = true},
                      sample.rows.front().place);
  std::vector<std::string> header;
  for (const std::string_view cell : reader.next()->cells) header.push_back(normalized_text(cell));
  const ChosenFields fields(header, wanted);
  Metadata metadata{.kind = fields.kind, .lack = fields.lack};
  if (!fields.lack.empty()) return metadata;
  while (const Record* row = reader.next()) {
    if (row->is_blank() || std::ranges::equal(row->cells, header)) continue;
    if (row->cells.size() < header.size() ||
        !std::ranges::all_of(std::span(row->cells).subspan(header.size()), &std::string_view::empty)) {
      reject_line(file, row->place.line, "found ", counted(std::ssize(row->cells), "cell"), ", expected ",
                  header.size(), ": ", quoted_excerpt(trimmed(row->raw)),
                  "; quote a cell that holds the separator");
    }
    metadata.entries.push_back(
        {std::string(row->cells[*fields.name]), normalized_text(row->cells[*fields.text]),
         cat(path, ": line ", row->place.line), std::string(fields.split ? row->cells[*fields.split] : "")});
  }
  if (metadata.entries.empty()) metadata.lack = "it has a header and no rows";
  return metadata;
}

/// In the order of the file's annotations.
FolderEntries read_coco_captions(const fs::path& path) {
  const std::string contents = read_text_file(path);
  return located(path.native(), [&] {
    const json root = parse_object(contents, kExpectedCoco);
    std::map<std::string, std::string> file_names;  // by id, which may be a number or a string
    for (std::int64_t index = 0; const json& image : list_at(root, "images")) {
      located(cat("images[", index++, ']'), [&] {
        const std::string id = value_at(image, "id").dump();
        if (!file_names.emplace(id, string_at(image, "file_name")).second)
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

}  // namespace

std::optional<int> metadata_rank(const fs::path& file) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"metadata.jsonl", "metadata.csv", "captions.txt", "captions.csv", "labels.csv"});
  const std::string name = file.filename();
  const auto* found = std::ranges::find_if(
      kNames, [&](std::string_view known) { return std::ranges::equal(name, known, {}, ascii_lower); });
  return found != kNames.end() ? std::optional(static_cast<int>(found - kNames.begin())) : std::nullopt;
}

Metadata read_metadata(const fs::path& path, Annotation wanted) {
  const std::string extension = extension_of(path);
  if (extension == ".jsonl") return read_json_lines(path, wanted);
  const bool is_table =
      extension == ".csv" || extension == ".tsv" || extension == ".txt" || extension == ".token";
  return is_table ? read_table(path, wanted) : Metadata{read_coco_captions(path)};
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
