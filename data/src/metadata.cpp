#include "metadata.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "lockstep/detail/files.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail {
namespace {

using nlohmann::json;

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
constexpr std::string_view kExpectedLine =
    R"(expected an object such as {"file_name": "1.png", "text": "a red bag"})";

json parse_object(std::string_view line) {
  try {
    json value = json::parse(line);
    if (!value.is_object()) reject("found a JSON ", value.type_name(), ", ", kExpectedLine);
    return value;
  } catch (const json::parse_error& error) {
    reject("found invalid JSON at column ", error.byte, ", ", kExpectedLine);
  } catch (const json::out_of_range&) {
    reject("found a number too large to read, ", kExpectedLine);
  }
}

std::string string_at(const json& object, const char* key) {
  const auto found = object.find(key);
  if (found == object.end()) {
    std::vector<std::string> keys;
    for (const auto& item : object.items()) keys.push_back(item.key());
    reject("expected the key '", key, "', found ", keys.empty() ? "none" : join(keys));
  }
  if (!found->is_string()) reject(key, ": found a JSON ", found->type_name(), ", expected a string");
  return found->get<std::string>();
}

CaptionedFile parse_entry(std::string_view line, std::int64_t number) {
  const json object = parse_object(line);
  CaptionedFile entry = {string_at(object, "file_name"), string_at(object, "text"), number};
  const std::filesystem::path name = std::filesystem::path(entry.file_name).lexically_normal();
  if (name.empty() || name.is_absolute() || *name.begin() == ".." ||
      entry.file_name.find('\0') != std::string::npos) {
    reject("file_name: found ", object["file_name"].dump(), ", expected a path inside the folder");
  }
  return entry;
}

}  // namespace

std::vector<CaptionedFile> read_metadata(const std::filesystem::path& path) {
  const std::string contents = read_file(path);
  std::string_view rest = contents;
  if (rest.starts_with(kByteOrderMark)) rest.remove_prefix(kByteOrderMark.size());

  std::vector<CaptionedFile> entries;
  for (std::int64_t number = 1; !rest.empty(); ++number) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    if (line.find_first_not_of(" \t\r") == std::string_view::npos) continue;
    entries.push_back(located(cat(path, ':', number), [&] { return parse_entry(line, number); }));
  }
  if (entries.empty()) reject(path, ": the file is empty, expected one line for each picture");
  return entries;
}

}  // namespace lockstep::detail
