#include "images/folder_files.h"

#include <algorithm>
#include <array>
#include <span>

#include "images/image.h"
#include "images/metadata.h"
#include "lockstep/detail/cells.h"
#include "lockstep/detail/file_errors.h"
#include "lockstep/detail/files.h"
#include "lockstep/detail/images.h"

namespace lockstep::detail::inline libdata {
namespace {

namespace fs = std::filesystem;

constexpr auto kExtensions =
    std::to_array<std::string_view>({".png", ".apng", ".jpg", ".jpeg", ".jpe", ".jfif", ".webp", ".gif",
                                     ".bmp", ".tif", ".tiff", ".ppm", ".pgm", ".pbm", ".pnm", ".pam"});
constexpr auto kUnreadExtensions = std::to_array<std::string_view>(
    {".heic", ".heif", ".avif", ".jxl", ".jp2", ".j2k", ".tga", ".exr", ".hdr", ".dcm",
     ".psd",  ".xcf",  ".svg",  ".pcx", ".dds", ".ico", ".qoi", ".eps", ".emf", ".wmf",
     ".dng",  ".cr2",  ".cr3",  ".nef", ".arw", ".raf", ".orf", ".rw2"});
/// These often lie beside every image, and are not worth opening.
constexpr auto kTextExtensions =
    std::to_array<std::string_view>({".txt", ".caption", ".json", ".xml", ".xmp", ".csv", ".jsonl"});
/// What archivers, file servers and operating systems add, as name_key() writes it.
constexpr auto kSystemFolders =
    std::to_array<std::string_view>({"@eadir", "@thumb", "@recycle", "@recentlysnapshot", "$recyclebin",
                                     "systemvolumeinformation", "lost+found"});
/// Folders may be links, and so may lead back to themselves.
constexpr int kDeepestFolder = 16;

bool is_among(std::string_view word, std::span<const std::string_view> words) {
  return std::ranges::count(words, word) > 0;
}

bool is_system_folder(const std::string& name) {
  return name == "__MACOSX" || name == "#recycle" || name == "#snapshot" ||
         is_among(name_key(name), kSystemFolders);
}

/// Beside other folders alone, "thumbs" could be a class of hands.
bool holds_thumbnails(const std::string& name, bool is_beside_images) {
  const std::string key = name_key(name);
  return key == "thumbnails" ||
         (is_beside_images && (key == "thumbs" || key == "thumb" || key == "thumbnail"));
}

/// A GAN's samples must not join its data.
bool holds_model(const fs::path& folder) {
  std::error_code ignored;
  return fs::exists(folder / ".lock", ignored) && fs::is_directory(folder / "checkpoints", ignored);
}

}  // namespace

bool is_image_name(const fs::path& file) { return is_among(extension_of(file), kExtensions); }

bool is_read_with_images(const fs::path& file) {
  return is_image_name(file) || extension_of(file) == ".txt" || extension_of(file) == ".caption" ||
         metadata_rank(file).has_value();
}

FolderFiles::FolderFiles(fs::path root, const std::vector<std::string>& classes) : folder(std::move(root)) {
  add_files({}, classes);
  std::ranges::sort(images);
}

void FolderFiles::add_files(const fs::path& within, const std::vector<std::string>& classes) {
  const fs::path here = within.empty() ? folder : folder / within;
  if (std::distance(within.begin(), within.end()) > kDeepestFolder)
    reject(here, ": found folders more than ", kDeepestFolder, " deep; does a link lead back up?");
  const std::size_t images_before = images.size();
  std::set<std::string> subfolders;
  std::error_code error, ignored;
  for (fs::directory_iterator entry(here, error); !error && entry != end(entry); entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (name.starts_with('.')) continue;
    if (entry->is_directory(ignored)) {
      subfolders.insert(name);
    } else if (is_image_name(name)) {
      images.push_back(within / name);
    } else {
      others.insert(within / name);
    }
  }
  if (error) throw_file_error(error.value(), here, ": cannot read");

  const bool has_images = images.size() > images_before;
  for (const std::string& name : subfolders) {
    const bool is_class = within.empty() && std::ranges::count(classes, name) > 0;
    if (!is_class && (is_system_folder(name) || holds_model(here / name))) continue;
    if (is_class || !holds_thumbnails(name, has_images)) {
      add_files(within / name, classes);
    } else if (notes.empty()) {
      notes.emplace_back(cat("passing over folders of thumbnails, such as ", here / name));
    }
  }
}

void FolderFiles::restrict_to(const std::string& subfolder) {
  const auto is_outside = [prefix = subfolder + '/'](const std::string& name) {
    return !name.starts_with(prefix);
  };
  std::erase_if(images, is_outside);
  std::erase_if(others, is_outside);
}

std::string FolderFiles::unread_images() const {
  std::vector<std::string> unread;
  for (const std::string& name : others) {
    const std::string extension = extension_of(name);
    if (is_among(extension, kUnreadExtensions) ||
        (!is_among(extension, kTextExtensions) && begins_like_image(folder / name)))
      unread.push_back(name);
  }
  if (unread.empty()) return "";
  return cat(counted(std::ssize(unread), "picture"),
             " not named as PNG, JPEG, WebP, GIF, BMP, TIFF or PPM, such as ", folder / unread.front());
}

void FolderFiles::require_images() const {
  if (images.empty())
    reject(folder, ": found no .png, .jpg, .webp, .gif, .bmp, .tif or .ppm files, expected at least one");
}

}  // namespace lockstep::detail::inline libdata
