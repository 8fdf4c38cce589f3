#include "images/layouts.h"

#include <algorithm>
#include <functional>
#include <iterator>
#include <map>
#include <set>

#include "images/file_names.h"
#include "images/folder_files.h"
#include "images/folder_labels.h"
#include "images/splits.h"
#include "lockstep/detail/file_errors.h"
#include "lockstep/detail/images.h"

namespace lockstep::detail::inline libdata {
namespace {

namespace fs = std::filesystem;
using data::Annotation;
using Text = FolderListing::Text;

fs::path checked_folder(const fs::path& folder) {
  std::error_code error;
  if (fs::is_directory(folder, error)) return folder;
  if (error) throw_file_error(error.value(), folder, ": cannot read");
  reject(folder, ": found a file, expected a folder of pictures");
}

Annotation wanted_by(const data::ImageFolderOptions& options) {
  const bool lists_classes = options.annotation == Annotation::any && !options.classes.empty();
  return lists_classes || options.annotation == Annotation::quantities ? Annotation::labels
                                                                       : options.annotation;
}

/// Tries the layouts in turn, and takes the first that has what the model needs.
class LayoutChooser {
 public:
  /// With `names_only`, the listing serves to find the classes, and nothing else is checked.
  LayoutChooser(const fs::path& folder, const data::ImageFolderOptions& options, bool names_only)
      : options_(options),
        names_only_(names_only),
        files_(checked_folder(folder), options.classes),
        wanted_(wanted_by(options)),
        listing_{.origin = folder, .notes = files_.notes} {}

  FolderListing list() && {
    const FolderFiles all = files_;
    if (!options_.captions.empty()) {
      if (!use_metadata({{"", options_.captions}}, all))
        reject(passed_over_.empty() ? cat(options_.captions, " names no picture of ", all.folder)
                                    : passed_over_.front());
      return std::move(listing_);
    }
    find_split();
    if (!use_any_metadata(all)) {
      use_files();
    } else if (options_.classes.empty()) {
      check_splits(false);
    }
    for (const std::string& file : passed_over_) listing_.notes.emplace_back("passing over " + file);
    return std::move(listing_);
  }

 private:
  /// Metadata files, by the subfolder whose images they name.
  using MetadataFiles = std::map<fs::path, fs::path>;

  void find_split() {
    const std::string split = choose_split(files_.images, options_.for_evaluation);
    if (split.empty() || std::ranges::count(options_.classes, fs::path(split).begin()->native()) > 0) return;
    split_ = split + '/';
    files_.restrict_to(split);
    listing_.notes.emplace_back(cat("reading the split ", files_.folder / split, purpose()));
  }

  /// The folder's own metadata, or else that of the folders in it.
  bool use_any_metadata(const FolderFiles& all) {
    std::map<std::pair<bool, int>, MetadataFiles> candidates;
    for (const std::string& name : all.others) {
      const std::optional<int> rank = metadata_rank(name);
      const fs::path within = fs::path(name).parent_path();
      const bool is_in_reach =
          name.starts_with(split_) || within.empty() || split_.starts_with((within / "").native());
      if (rank && is_in_reach) candidates[{!within.empty(), *rank}].emplace(within, all.folder / name);
    }
    return std::ranges::any_of(candidates, [&](const auto& candidate) {
      return unless_unneeded([&] { return use_metadata(candidate.second, all); });
    });
  }

  /// A fault in annotations that the model does not need only makes them useless.
  bool unless_unneeded(const std::function<bool()>& use) {
    try {
      return use();
    } catch (const InputError& error) {
      if (wanted_ != Annotation::none) throw;
      listing_.notes.emplace_back(cat("reading every picture once, since the model needs no captions or "
                                      "labels, and these have a fault: ",
                                      error.what()),
                                  LogLevel::warning);
      return false;
    }
  }

  bool use_metadata(const MetadataFiles& sources, const FolderFiles& all) {
    FileNames names(all.folder, all.images);
    FolderEntries entries;
    std::vector<std::string> absent;
    Annotation kind = wanted_;
    for (const auto& [within, file] : sources) {
      Metadata metadata = read_metadata(file, kind);
      if (metadata.entries.empty()) {
        passed_over_.push_back(cat(file, ": ", metadata.lack));
        continue;
      }
      kind = metadata.kind;
      listing_.origin = file;
      for (FolderEntry& entry : metadata.entries) {
        const std::string found = located(entry.place, [&] { return names.find(within, entry.file_name); });
        entry.file_name = found.empty() ? (within / entry.file_name).native() : found;
        if (found.empty() && wanted_ == Annotation::none) {
          absent.push_back(entry.file_name);
        } else if (entry.file_name.starts_with(split_) ||
                   (found.empty() && !fs::path(entry.file_name).has_parent_path())) {
          entries.push_back(std::move(entry));
        }
      }
    }
    if (!absent.empty())
      listing_.notes.emplace_back(
          cat(listing_.origin, " names files that are not there, such as ", absent.front()),
          LogLevel::warning);
    if (entries.empty()) return false;
    listing_.entries = std::move(entries);
    count_unlisted();
    follow_split_field();
    listing_.text = Text::captions;
    if (kind == Annotation::labels) label_rows(listing_, options_, names_only_, LabelsFrom::metadata);
    if (listing_.text != Text::none)
      listing_.notes.emplace_back(
          cat("the ", kind == Annotation::labels ? "labels" : "captions", " are those of ", listing_.origin));
    return true;
  }

  /// Where rows name several splits, keeps those of one, as with folders.
  void follow_split_field() {
    std::map<Split, std::string> splits;
    for (const FolderEntry& entry : listing_.entries) splits.emplace(split_named(entry.split), entry.split);
    if (splits.size() < 2) return;
    if (splits.begin()->first != Split::train)
      reject(listing_.origin, ": its `split` has '", splits.begin()->second, "' beside '",
             splits.rbegin()->second,
             "', expected train and val or test in every row; mend it, or give that field another name");
    const auto& [split, name] = *std::next(splits.begin(), options_.for_evaluation ? 1 : 0);
    std::erase_if(listing_.entries,
                  [chosen = split](const FolderEntry& entry) { return split_named(entry.split) != chosen; });
    listing_.notes.emplace_back(cat("reading the split '", name, "' of ", listing_.origin, purpose()));
  }

  const char* purpose() const { return options_.for_evaluation ? " for evaluation" : " for training"; }
  fs::path split_folder() const {
    return split_.empty() ? files_.folder : files_.folder / fs::path(split_).parent_path();
  }

  void check_splits(bool has_classes) const {
    std::vector<std::string> names;
    for (const FolderEntry& entry : listing_.entries) {
      if (entry.file_name.starts_with(split_)) names.push_back(entry.file_name.substr(split_.size()));
    }
    if (!names_only_) require_one_split(split_folder(), names, has_classes, options_.for_evaluation);
  }

  void count_unlisted() {
    std::set<std::string_view> unlisted(files_.images.begin(), files_.images.end());
    for (const FolderEntry& entry : listing_.entries) unlisted.erase(entry.file_name);
    if (unlisted.empty()) return;
    listing_.notes.emplace_back(
        cat("leaving out ", counted(std::ssize(unlisted), "picture"), " of ", files_.images.size(), " that ",
            listing_.origin, " does not list, such as ", *unlisted.begin()),
        LogLevel::warning);
  }

  std::string captions_of(const std::string& image) const {
    for (const fs::path& name :
         {captions_beside(image), fs::path(image).replace_extension(".caption"), fs::path(image + ".txt")}) {
      if (files_.others.contains(name)) return name;
    }
    return "";
  }

  bool use_caption_files() {
    if (std::ranges::all_of(files_.images,
                            [&](const std::string& image) { return captions_of(image).empty(); }))
      return false;
    FolderEntries entries;
    for (const std::string& image : files_.images) {
      const std::string file = captions_of(image);
      if (file.empty())
        reject(files_.folder / image, ": found no ", captions_beside(image).filename(),
               " or .caption file beside it, though other pictures have captions");
      std::ranges::move(read_caption_lines(files_.folder / file, image), std::back_inserter(entries));
    }
    if (const fs::path other = fs::path(files_.images.front()).replace_extension(".caption");
        files_.others.contains(other) && captions_of(files_.images.front()) != other)
      listing_.notes.emplace_back(
          cat("the captions are those of the .txt files, and not those such as ", files_.folder / other));
    listing_.entries = std::move(entries);
    listing_.text = Text::captions;
    return true;
  }

  void check_formats() {
    const std::string unread = names_only_ ? "" : files_.unread_images();
    if (!unread.empty() && !options_.skip_broken)
      reject("found ", unread, "; convert or rename them, or set `skip_broken: true` to leave them out");
    if (!unread.empty()) listing_.notes.emplace_back(cat("leaving out ", unread), LogLevel::warning);
    files_.require_images();
  }

  void use_files() {
    listing_.origin = files_.folder;
    check_formats();
    if (wanted_ != Annotation::labels && unless_unneeded([&] { return use_caption_files(); }))
      return check_splits(false);
    if (wanted_ == Annotation::captions)
      reject_lack(
          "captions",
          "metadata.jsonl, metadata.csv or captions.txt, or a .txt or .caption file beside each picture");

    std::vector<std::string> loose;
    for (const std::string& image : files_.images) {
      const std::string name = image.substr(split_.size());
      listing_.entries.push_back({image, name.substr(0, name.find('/'))});
      if (listing_.entries.back().text == name) loose.push_back(name);
    }
    if (options_.classes.empty()) check_splits(loose.empty());
    if (loose.empty()) return label_rows(listing_, options_, names_only_, LabelsFrom::folders);
    const bool needs_labels = wanted_ == Annotation::labels && !names_only_;
    if (loose.size() == files_.images.size()) {
      if (needs_labels)
        reject_lack("labels",
                    "a folder for each class, or metadata.csv or metadata.jsonl with file_name and label");
      return;
    }
    const std::string reason = cat("the folders in ", split_folder(), " are not taken for classes, since ",
                                   loose.front(), " is in none");
    if (needs_labels) reject(reason, "; move it into its class's folder, or out of this one");
    listing_.notes.emplace_back(reason);
  }

  [[noreturn]] void reject_lack(const char* what, const char* expected) const {
    reject(files_.folder / split_, ": found no ", what, ", expected ", expected,
           passed_over_.empty() ? "" : "; passed over ", join(passed_over_, "; "));
  }

  const data::ImageFolderOptions& options_;
  bool names_only_;
  FolderFiles files_;
  Annotation wanted_;
  std::string split_;  ///< the path of the split that is read, with a last slash; or empty
  FolderListing listing_;
  std::vector<std::string> passed_over_;  ///< the metadata that lacks what is wanted, and why
};

}  // namespace

fs::path captions_beside(const fs::path& file) { return fs::path(file).replace_extension(".txt"); }

FolderListing list_folder(const fs::path& folder, const data::ImageFolderOptions& options) {
  return LayoutChooser(folder, options, false).list();
}

FolderListing list_images(const fs::path& folder) {
  const FolderFiles files(folder);
  if (const std::string unread = files.unread_images(); !unread.empty())
    reject("found ", unread, "; convert or rename them, or move them out of the folder");
  files.require_images();
  FolderListing listing{.origin = folder, .notes = files.notes};
  for (const std::string& image : files.images) listing.entries.push_back({image});
  return listing;
}

std::vector<std::string> classes_of_folder(const fs::path& folder, const data::ImageFolderOptions& options) {
  std::error_code ignored;
  return fs::exists(fs::symlink_status(folder, ignored)) ? LayoutChooser(folder, options, true).list().classes
                                                         : std::vector<std::string>();
}

}  // namespace lockstep::detail::inline libdata
