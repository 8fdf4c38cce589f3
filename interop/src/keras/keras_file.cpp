#include "keras/keras_file.h"

#include <zip.h>

#include <charconv>
#include <fstream>
#include <utility>

#include "formats.h"
#include "keras/json.h"

namespace lockstep::detail::inline libinterop::keras {
namespace {

namespace fs = std::filesystem;

class Archive {
 public:
  explicit Archive(const fs::path& path)
      : bytes_(fs::file_size(path)), zip_(zip_open(path.c_str(), ZIP_RDONLY, nullptr), zip_discard) {
    if (!zip_) reject("the archive is cut short or damaged: its table of contents cannot be read");
  }

  std::string read(const char* name) const {
    constexpr std::uint64_t kBestZipRatio = 100;  // far beyond what weights reach
    constexpr std::uint64_t kAlwaysRead = std::uint64_t{64} << 20;
    zip_stat_t entry{};
    if (zip_stat(zip_.get(), name, 0, &entry) != 0) reject("the archive has no ", name);
    const std::uint64_t plausible =
        entry.comp_method == ZIP_CM_STORE ? bytes_ : std::max(bytes_ * kBestZipRatio, kAlwaysRead);
    if (entry.size > plausible) reject(name, " declares ", entry.size, " bytes, in an archive of ", bytes_);
    const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file(zip_fopen(zip_.get(), name, 0), zip_fclose);
    if (!file) reject("cannot read ", name, ": ", zip_strerror(zip_.get()));
    std::string content(entry.size, '\0');
    char beyond = 0;  // reading past the end is what checks the CRC
    if (std::cmp_not_equal(zip_fread(file.get(), content.data(), entry.size), entry.size) ||
        zip_fread(file.get(), &beyond, 1) != 0)
      reject(name, " is damaged: ", zip_file_strerror(file.get()));
    return content;
  }

  std::vector<std::string> vocabularies() const {
    std::vector<std::string> names;
    for (zip_int64_t index = 0; index < zip_get_num_entries(zip_.get(), 0); ++index) {
      const char* name = zip_get_name(zip_.get(), index, 0);
      if (name != nullptr && std::string_view(name).ends_with("/vocabulary.txt")) names.emplace_back(name);
    }
    return names;
  }

 private:
  std::uint64_t bytes_;
  std::unique_ptr<zip_t, void (*)(zip_t*)> zip_;
};

Version parse_version(const std::string& text) {
  Version version;
  const char* end = text.data() + text.size();
  const auto major = std::from_chars(text.data(), end, version.major);
  const bool parsed = major.ec == std::errc() && major.ptr != end &&
                      std::from_chars(major.ptr + 1, end, version.minor).ec == std::errc();
  if (!parsed || version.major < 2 || version.major > 3)
    reject("it was saved by Keras '", text, "', but only Keras 2 and 3 are supported");
  return version;
}

KerasFile open_archive(const fs::path& path) {
  const Archive archive(path);
  KerasFile file;
  const auto read_json = [&](const char* name) {
    const std::string& text = file.texts[name] = archive.read(name);
    return located(name, [&] { return parse_json(text); });
  };
  file.version = parse_version(read_json("metadata.json")["keras_version"].text());
  file.model = read_json("config.json");
  for (const std::string& name : archive.vocabularies()) file.texts[name] = archive.read(name.c_str());
  std::string image = archive.read(kArchivedWeights);
  file.weights = located(kArchivedWeights, [&] { return std::make_shared<Hdf5File>(std::move(image)); });
  // The first releases with this format call it so.
  if (constexpr const char* kEarlyGroup = "_layer_checkpoint_dependencies";
      file.weights->contains(kEarlyGroup))
    file.layer_group = kEarlyGroup;
  return file;
}

KerasFile open_legacy(const fs::path& path) {
  const auto file = std::make_shared<Hdf5File>(path);
  const std::vector<std::string> config = file->texts("/", "model_config");
  if (config.empty())
    reject("it holds no model, at most its weights; save it with model.save(), not save_weights()");
  const std::vector<std::string> version = file->texts("/", "keras_version");
  return {parse_version(version.empty() ? "1" : version.front()),
          located("model_config", [&] { return parse_json(config.front()); }), file, true};
}

std::string first_bytes(const fs::path& path) {
  std::string start(4, '\0');
  std::ifstream stream(path, std::ios::binary);
  stream.read(start.data(), std::ssize(start));
  return start.substr(0, stream.gcount());
}

constexpr std::string_view kZipStart = "PK\x03\x04", kHdf5Start = "\x89HDF";

}  // namespace

KerasFile open_keras_file(const fs::path& path) {
  std::error_code error;
  if (!fs::is_regular_file(path, error))
    reject(error ? error.message() : "expected a .keras or .h5 file, found a folder");
  if (!std::ifstream(path)) reject("it cannot be opened for reading");
  const std::string start = first_bytes(path);
  if (start == kZipStart) return open_archive(path);
  if (start == kHdf5Start) return open_legacy(path);
  reject(start.size() < kZipStart.size() ? "it is empty or cut short"
                                         : "it is neither a .keras archive nor an HDF5 file");
}

}  // namespace lockstep::detail::inline libinterop::keras

bool lockstep::detail::begins_like_keras_file(const std::filesystem::path& path) {
  if (std::error_code ignored; !std::filesystem::is_regular_file(path, ignored))
    return false;  // a pipe can be read once
  const std::string start = keras::first_bytes(path);
  return start == keras::kZipStart || start == keras::kHdf5Start;
}
