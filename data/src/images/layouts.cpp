#include "images/layouts.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <set>

#include "images/splits.h"
#include "lockstep/detail/cell_text.h"
#include "lockstep/detail/file_errors.h"
#include "lockstep/detail/images.h"

namespace lockstep::detail::inline libdata {
namespace {

namespace fs = std::filesystem;
using Text = FolderListing::Text;

constexpr std::array<std::string_view, 5> kExtensions = {".png", ".jpg", ".jpeg", ".jfif", ".webp"};
constexpr std::array<std::string_view, 23> kUnreadExtensions = {
    ".gif", ".bmp", ".tif", ".tiff", ".heic", ".heif", ".avif", ".jxl", ".jp2", ".jpe", ".apng", ".ppm",
    ".pgm", ".pbm", ".pnm", ".tga",  ".exr",  ".dcm",  ".psd",  ".dng", ".cr2", ".nef", ".arw"};
/// Folders may be links, and so may lead back to themselves.
constexpr int kDeepestFolder = 16;

bool has_extension(const fs::path& name, std::span<const std::string_view> extensions) {
  std::string extension = name.extension();
  for (char& c : extension) c = ascii_lower(c);
  return std::ranges::count(extensions, extension) > 0;
}

bool is_present(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(fs::symlink_status(path, ignored));
}

/// Adds the files that are not hidden, by their paths within `root`.
void find_files(const fs::path& root, const fs::path& within, bool descend, std::set<std::string>& names) {
  const fs::path folder = within.empty() ? root : root / within;
  if (std::distance(within.begin(), within.end()) > kDeepestFolder)
    reject(folder, ": found folders more than ", kDeepestFolder, " deep; does a link lead back up?");
  std::error_code error, ignored;
  for (fs::directory_iterator entry(folder, error); !error && entry != end(entry); entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (name.starts_with('.')) continue;
    if (!entry->is_directory(ignored)) {
      names.insert(within / name);
    } else if (descend) {
      find_files(root, within / name, true, names);
    }
  }
  if (error) throw_file_error(error.value(), folder, ": cannot read");
}

std::vector<std::string> images_among(const std::set<std::string>& files, const fs::path& folder) {
  std::vector<std::string> names;
  std::ranges::copy_if(files, std::back_inserter(names),
                       [](const std::string& name) { return has_extension(name, kExtensions); });
  if (names.empty()) reject(folder, ": found no .png, .jpg or .webp files, expected at least one");
  return names;
}

/// Says which of the files are images that we cannot decode. Empty if none is.
std::string unread_images(const std::set<std::string>& files, const fs::path& folder) {
  const auto is_unread = [](const std::string& name) { return has_extension(name, kUnreadExtensions); };
  const auto first = std::ranges::find_if(files, is_unread);
  if (first == files.end()) return "";
  return cat(counted(std::ranges::count_if(files, is_unread), "picture"),
             " in formats other than PNG, JPEG and WebP, such as ", folder / *first);
}

void add_captions(const fs::path& folder, const std::vector<std::string>& images,
                  const std::set<std::string>& files, FolderListing& listing) {
  listing.text = Text::captions;
  for (const std::string& name : images) {
    if (!files.contains(captions_beside(name)))
      reject(folder / name, ": found no ", captions_beside(name).filename(),
             " beside it, though other pictures have captions");
    std::ranges::move(read_caption_lines(folder / captions_beside(name), name),
                      std::back_inserter(listing.entries));
  }
}

void add_classes(const fs::path& folder, const std::vector<std::string>& images,
                 const std::vector<std::string>& given, FolderListing& listing) {
  listing.text = Text::classes;
  std::set<std::string> found;
  for (const std::string& name : images) {
    listing.entries.push_back({name, name.substr(0, name.find('/'))});
    found.insert(listing.entries.back().text);
  }
  listing.classes = given.empty() ? std::vector(found.begin(), found.end()) : given;
  const std::set<std::string> known(listing.classes.begin(), listing.classes.end());
  if (known.size() != listing.classes.size()) reject("a class is listed twice among ", join(given));
  for (const std::string& name : found) {
    if (!known.contains(name)) reject(folder / name, ": there is no such class; ", suggest(name, given));
  }
}

/// `is_read` is false when only the class names are wanted, which skips the checks of splits and formats.
FolderListing list_files(const fs::path& folder, const data::ImageFolderOptions& options, bool is_read) {
  std::set<std::string> files;
  find_files(folder, {}, true, files);
  const std::vector<std::string> images = images_among(files, folder);
  const auto is_in_folder = [](const std::string& name) { return name.find('/') != std::string::npos; };
  const bool has_captions = std::ranges::any_of(
      images, [&](const std::string& name) { return files.contains(captions_beside(name)); });
  const bool has_classes = !has_captions && std::ranges::all_of(images, is_in_folder);
  if (is_read && options.classes.empty()) require_one_split(folder, images, has_classes);

  FolderListing listing{.origin = folder};
  if (const std::string unread = is_read ? unread_images(files, folder) : ""; !unread.empty()) {
    if (!options.skip_broken)
      reject("found ", unread,
             "; replace them with converted ones, or set `skip_broken: true` to leave them out");
    listing.notes.emplace_back(cat("leaving out ", unread), LogLevel::warning);
  }
  if (has_captions) {
    add_captions(folder, images, files, listing);
  } else if (has_classes) {
    add_classes(folder, images, options.classes, listing);
  } else {
    for (const std::string& name : images) listing.entries.push_back({name});
    if (std::ranges::any_of(images, is_in_folder)) {
      listing.notes.emplace_back(cat("the folders in ", folder, " are not taken for classes, since ",
                                     *std::ranges::find_if_not(images, is_in_folder), " is in none"));
    }
  }
  return listing;
}

void require_folder(const fs::path& folder) {
  std::error_code error;
  if (fs::is_directory(folder, error)) return;
  if (error) throw_file_error(error.value(), folder, ": cannot read");
  reject(folder, ": found a file, expected a folder of pictures");
}

FolderListing list_layout(const fs::path& folder, const data::ImageFolderOptions& options, bool is_read) {
  require_folder(folder);
  if (!options.captions.empty())
    return {read_coco_captions(options.captions), Text::captions, options.captions};
  const fs::path jsonl = folder / "metadata.jsonl";
  const fs::path csv = folder / "metadata.csv";
  if (is_present(jsonl)) return {read_metadata_jsonl(jsonl), Text::captions, jsonl};
  if (is_present(csv)) return {read_metadata_csv(csv), Text::captions, csv};
  return list_files(folder, options, is_read);
}

}  // namespace

fs::path captions_beside(const fs::path& file) { return fs::path(file).replace_extension(".txt"); }

FolderListing list_folder(const fs::path& folder, const data::ImageFolderOptions& options) {
  return list_layout(folder, options, true);
}

std::vector<std::string> images_in(const fs::path& folder) {
  std::set<std::string> files;
  find_files(folder, {}, false, files);
  if (const std::string unread = unread_images(files, folder); !unread.empty())
    reject("found ", unread, "; replace them with converted ones, or move them out of the folder");
  return images_among(files, folder);
}

std::vector<std::string> classes_of_folder(const fs::path& folder) {
  return is_present(folder) ? list_layout(folder, {}, false).classes : std::vector<std::string>();
}

}  // namespace lockstep::detail::inline libdata
