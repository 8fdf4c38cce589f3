// Protobuf handles no message above 2 GB, so the field of the variables is written and found by its tag.
#include "lockstep/detail/exported_model.h"

#include <google/protobuf/io/coded_stream.h>

#include "exported_model.pb.h"
#include "lockstep/detail/files.h"
#include "lockstep/detail/manifest.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libstore {
namespace {

constexpr const char* kFormat = "lockstep.model";
constexpr std::uint32_t kVersion = 2;

enum WireType : std::uint8_t { varint = 0, fixed64 = 1, delimited = 2, fixed32 = 5 };
constexpr std::uint32_t kVariablesTag = stored::ExportedModel::kVariablesFieldNumber << 3 | delimited;
constexpr std::int64_t kLongestFieldStart = 20;  // a tag and a length

/// The file's fields but for the variables, whose place goes into `model`. Empty if it has other bytes.
std::string small_fields(const InputFile& file, ExportedModel& model) {
  std::string fields;
  for (std::int64_t at = 0; at < file.size();) {
    const std::string start = file.read(at, std::min(kLongestFieldStart, file.size() - at));
    google::protobuf::io::CodedInputStream stream(reinterpret_cast<const std::uint8_t*>(start.data()),
                                                  static_cast<int>(start.size()));
    const std::uint32_t tag = stream.ReadTag(), type = tag & 7;
    std::uint64_t length = type == fixed32 ? 4 : 8;
    if (tag == 0 || (type != fixed32 && type != fixed64 && !stream.ReadVarint64(&length))) return {};
    if (type == varint) length = 0;
    const std::int64_t body = at + stream.CurrentPosition();
    if (std::cmp_greater(length, file.size() - body)) return {};
    const std::int64_t end = body + static_cast<std::int64_t>(length);
    if (tag == kVariablesTag) {
      model.variables_offset = body;
      model.variables_bytes = length;
    } else {
      fields += file.read(at, end - at);
    }
    at = end;
  }
  return fields;
}

}  // namespace

bool is_exported_model(const std::filesystem::path& path) {
  std::error_code ignored;
  return path.extension() == ".lockstep" && !std::filesystem::is_directory(path, ignored);
}

ExportedModel read_exported_model(const std::filesystem::path& file) {
  ExportedModel model;
  stored::ExportedModel in;
  if (!in.ParseFromString(small_fields(InputFile(file), model)) || in.format() != kFormat)
    reject(file, ": it is damaged, or is not in the format ", kFormat);
  if (in.version() > kVersion) {
    reject(file, ": a later Lockstep wrote it, in version ", in.version(), " of ", kFormat,
           "; this one reads up to version ", kVersion);
  }
  if (in.job_crc32() != checksum(0, in.job())) reject(file, ": it is damaged: its checksum is wrong");
  model.manifest = std::move(*in.mutable_manifest());
  model.job = in.job();
  return model;
}

void write_exported_model(const std::filesystem::path& file, const SavedModel& model,
                          const TensorTypes& types, const TensorReader& read) {
  Manifest manifest{.model = model};
  for (const auto& [name, type] : types) {
    manifest.variables[name] = {type, manifest.file_bytes};
    manifest.file_bytes += byte_size(type);
    manifest.file_crc32 = checksum(manifest.file_crc32, read(name).bytes());
  }
  stored::ExportedModel out;
  out.set_format(kFormat);
  out.set_version(kVersion);
  out.set_manifest(encode(manifest));
  using Coded = google::protobuf::io::CodedOutputStream;
  std::array<std::uint8_t, kLongestFieldStart> start{};
  std::uint8_t* end =
      Coded::WriteVarint64ToArray(manifest.file_bytes, Coded::WriteTagToArray(kVariablesTag, start.data()));
  write_file(file, [&](FileWriter& writer) {
    writer.write(out.SerializeAsString());
    writer.write(std::as_bytes(std::span(start.data(), end)));
    for (const auto& [name, type] : types) writer.write(read(name).bytes());
  });
}

}  // namespace lockstep::detail::inline libstore
