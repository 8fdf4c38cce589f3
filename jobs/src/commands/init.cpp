#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "commands/common.h"
#include "lockstep/detail/cells.h"
#include "lockstep/detail/files.h"
#include "lockstep/detail/job_inputs.h"
#include "lockstep/detail/log.h"
#include "lockstep/detail/schema.h"
#include "recipes/image_recipes.h"

namespace lockstep::commands {
namespace {

namespace fs = std::filesystem;
using data::Annotation;

constexpr const char* kPaired = "image_to_image_gan";
constexpr const char* kUnpaired = "cycle_gan";

struct TwoFolders {
  fs::path inputs, targets;
  std::string type;
};

std::vector<fs::path> folders_in(const fs::path& folder) {
  std::vector<fs::path> found;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (entry.is_directory() && !entry.path().filename().native().starts_with('.'))
      found.push_back(entry.path());
  }
  std::ranges::sort(found);
  return found;
}

/// The two sides of a translation, by the usual names of their folders, or else as `type` asks.
std::optional<TwoFolders> two_folders(const fs::path& folder, const std::string& type) {
  struct Names {
    const char *inputs, *targets, *type;
  };
  constexpr std::array<Names, 4> kUsual = {{{"traina", "trainb", kUnpaired},
                                            {"train_a", "train_b", kPaired},
                                            {"input", "target", kPaired},
                                            {"inputs", "targets", kPaired}}};
  if (!type.empty() && type != kPaired && type != kUnpaired) return std::nullopt;
  const std::vector<fs::path> all = folders_in(folder);
  const auto named = [&](const char* name) {
    return std::ranges::find(all, name,
                             [](const fs::path& path) { return name_key(path.filename().native()); });
  };
  for (const Names& names : kUsual) {
    if (named(names.inputs) != all.end() && named(names.targets) != all.end())
      return TwoFolders{*named(names.inputs), *named(names.targets), type.empty() ? names.type : type};
  }
  if (type.empty()) return std::nullopt;
  // Without pairs both directions are learned, so the order of the folders hardly matters.
  if (type == kUnpaired && all.size() == 2) return TwoFolders{all[0], all[1], type};
  reject(folder, ": for --type ", type, ", expected the folders input and target in it",
         type == kUnpaired ? ", or just two folders" : "");
}

Recipe recipe_for_two(const TwoFolders& folders) {
  if (folders.type == kPaired)
    data::image_pairs(folders.inputs, folders.targets, {1, 1}, {.check_pixels = false});
  const auto plain = [](const fs::path& folder) {
    return without_annotations(survey_images(folder, Annotation::none));
  };
  return (folders.type == kPaired ? image_to_image_recipe : cycle_recipe)(plain(folders.inputs),
                                                                          plain(folders.targets));
}

Recipe recipe_for_one(const fs::path& folder, const std::string& type) {
  const std::map<std::string, Annotation> needs = {{"", Annotation::any},
                                                   {"gan", Annotation::none},
                                                   {"model", Annotation::labels},
                                                   {"text_to_image_gan", Annotation::captions}};
  ImageSurvey images = survey_images(folder, needs.at(type));
  if (type == "gan" && images.has_captions) images = without_annotations(images);
  const bool has_labels = images.classes > 1 || images.has_numbers;
  if (type == "model" && !has_labels) reject(folder, ": found one class, expected two or more");
  return has_labels && type != "gan" ? backbone_recipe(images) : generator_recipe(images);
}

/// As a value in a job. A path near the job is relative, so that both can move together.
std::string path_in_job(const fs::path& path, const fs::path& job_folder) {
  const fs::path relative = real_path(path).lexically_relative(job_folder);
  const fs::path written = std::ranges::count(relative, "..") > 1 ? real_path(path) : relative;
  return json_line(nlohmann::json(written.native().starts_with('~') ? "." / written : written));
}

void write_job(const InitArguments& arguments) {
  const fs::path& folder = arguments.data;
  const fs::path& output = arguments.output;
  if (!arguments.type.empty()) {
    schema::choice({"gan", "text_to_image_gan", kPaired, kUnpaired, "model"})
        .check(Setting::scalar(arguments.type, {"command line", "--type"}));
  }
  std::error_code ignored;
  if (fs::exists(fs::symlink_status(output, ignored)))
    reject(output, " exists, and init replaces no file; name another with --output");
  if (!fs::is_directory(folder, ignored))
    reject(folder, fs::exists(folder, ignored) ? ": found a file" : ": there is no such folder",
           "; init takes a folder of pictures");

  const std::optional<TwoFolders> sides = two_folders(folder, arguments.type);
  const Recipe recipe = sides ? recipe_for_two(*sides) : recipe_for_one(folder, arguments.type);
  const fs::path home = real_path(fs::absolute(output).parent_path());
  // A GAN's grids must not join its data, and the job must not resume another's model.
  const fs::path runs = (lies_within(home, folder) ? real_path(folder).parent_path() : home) / "runs";
  const std::string name = real_path(folder).filename();
  fs::path model_dir = runs / name;
  for (int number = 2; fs::exists(model_dir, ignored); ++number) model_dir = runs / cat(name, '_', number);
  write_file(output, cat("# ", recipe.summary, "\nmodel_dir: ", path_in_job(model_dir, home), "\n\n",
                         recipe.model, "\ndata:\n  train: {format: image_folder, path: ",
                         path_in_job(sides ? sides->inputs : folder, home),
                         sides ? ", target_path: " + path_in_job(sides->targets, home) : "", recipe.data_keys,
                         "}\n\n", recipe.run));
  log_info(recipe.summary, "\nWrote ", output, "; `lockstep train` runs it.");
}

}  // namespace

void init(const InitArguments& arguments) {
  on_first_rank(*world(), [&] { write_job(arguments); });
}

}  // namespace lockstep::commands
