#include "lockstep/detail/exported_model.h"

#include <limits>

#include "exported_model.pb.h"
#include "lockstep/detail/files.h"
#include "lockstep/detail/manifest.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libstore {
namespace {

constexpr const char* kFormat = "lockstep.model";
constexpr std::uint32_t kVersion = 2;

}  // namespace

bool is_exported_model(const std::filesystem::path& path) {
  std::error_code ignored;
  return path.extension() == ".lockstep" && !std::filesystem::is_directory(path, ignored);
}

ExportedModel read_exported_model(const std::filesystem::path& file) {
  stored::ExportedModel in;
  if (!in.ParseFromString(read_file(file)) || in.format() != kFormat)
    reject(file, ": it is damaged, or is not in the format ", kFormat);
  if (in.version() > kVersion) {
    reject(file, ": a later Lockstep wrote it, in version ", in.version(), " of ", kFormat,
           "; this one reads up to version ", kVersion);
  }
  if (in.job_crc32() != checksum(0, in.job())) reject(file, ": it is damaged: its checksum is wrong");
  return {std::move(*in.mutable_manifest()), std::move(*in.mutable_variables()), in.job()};
}

void write_exported_model(const std::filesystem::path& file, ExportedModel model) {
  stored::ExportedModel out;
  out.set_format(kFormat);
  out.set_version(kVersion);
  out.set_manifest(std::move(model.manifest));
  out.set_variables(std::move(model.variables));
  if (out.ByteSizeLong() > std::numeric_limits<int>::max()) {
    reject("a .lockstep file cannot exceed 2 GB, and the model has ", bytes_text(out.ByteSizeLong()),
           "; copy its model directory instead");
  }
  write_file(file, out.SerializeAsString());
}

}  // namespace lockstep::detail::inline libstore
