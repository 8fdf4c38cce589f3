#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "commands/common.h"
#include "lockstep/detail/files.h"
#include "lockstep/detail/job_inputs.h"
#include "lockstep/detail/log.h"
#include "lockstep/detail/schema.h"
#include "recipes/image_recipes.h"
#include "recipes/two_folders.h"

namespace lockstep::commands {
namespace {

namespace fs = std::filesystem;
using data::Annotation;

/// A recipe, and the folders that it reads.
struct Plan {
  Recipe recipe;
  TwoFolders::Sides train;  ///< without `targets` for one folder
  std::optional<TwoFolders::Sides> eval;
};

Plan plan_for_two(const TwoFolders& folders) {
  const auto& [type, train, eval] = folders;
  if (type == kPairedType) data::image_pairs(train.inputs, train.targets, {1, 1}, {.check_pixels = false});
  const ImageSurvey inputs = without_annotations(survey_images(train.inputs, Annotation::none));
  const ImageSurvey targets = without_annotations(survey_images(train.targets, Annotation::none));
  return {(type == kPairedType ? image_to_image_recipe : cycle_recipe)(inputs, targets), train,
          inputs.has_evaluation_split && targets.has_evaluation_split ? train : eval};
}

Plan plan_for_one(const fs::path& folder, const std::string& type) {
  const std::map<std::string, Annotation> needs = {{"", Annotation::any},
                                                   {"gan", Annotation::none},
                                                   {"model", Annotation::labels},
                                                   {"text_to_image_gan", Annotation::captions}};
  ImageSurvey images = survey_images(folder, needs.at(type));
  if (type == "gan" && images.has_captions) images = without_annotations(images);
  const bool has_labels = images.classes > 1 || images.has_numbers;
  if (type == "model" && !has_labels) reject(folder, ": found one class, expected two or more");
  if (!has_labels || type == "gan") return {generator_recipe(images), {folder}};
  Plan plan{backbone_recipe(images), {folder}};
  if (images.has_evaluation_split) plan.eval = plan.train;
  return plan;
}

/// As a value in a job. A path near the job is relative, so that both can move together.
std::string path_in_job(const fs::path& path, const fs::path& job_folder) {
  const fs::path relative = real_path(path).lexically_relative(job_folder);
  const fs::path written = std::ranges::count(relative, "..") > 1 ? real_path(path) : relative;
  return json_line(nlohmann::json(written.native().starts_with('~') ? "." / written : written));
}

std::string folder_keys(const TwoFolders::Sides& sides, const fs::path& job_folder) {
  return cat("format: image_folder, path: ", path_in_job(sides.inputs, job_folder),
             sides.targets.empty() ? "" : ", target_path: " + path_in_job(sides.targets, job_folder));
}

void write_job(const InitArguments& arguments) {
  const fs::path& folder = arguments.data;
  const fs::path& output = arguments.output;
  if (!arguments.type.empty()) {
    schema::choice({"gan", "text_to_image_gan", kPairedType, kUnpairedType, "model"})
        .check(Setting::scalar(arguments.type, {"command line", "--type"}));
  }
  std::error_code ignored;
  if (fs::exists(fs::symlink_status(output, ignored)))
    reject(output, " exists, and init replaces no file; name another with --output");
  if (!fs::is_directory(folder, ignored))
    reject(folder, fs::exists(folder, ignored) ? ": found a file" : ": there is no such folder",
           "; init takes a folder of pictures");

  const std::optional<TwoFolders> sides = find_two_folders(folder, arguments.type);
  const auto [recipe, train, eval] = sides ? plan_for_two(*sides) : plan_for_one(folder, arguments.type);
  const fs::path home = real_path(fs::absolute(output).parent_path());
  // A GAN's grids must not join its data, and the job must not resume another's model.
  const fs::path runs = (lies_within(home, folder) ? real_path(folder).parent_path() : home) / "runs";
  const std::string name = real_path(folder).filename();
  fs::path model_dir = runs / name;
  for (int number = 2; fs::exists(model_dir, ignored); ++number) model_dir = runs / cat(name, '_', number);
  write_file(output,
             cat("# ", recipe.summary, "\nmodel_dir: ", path_in_job(model_dir, home), "\n\n", recipe.model,
                 "\ndata:\n  train: {", folder_keys(train, home), recipe.data_keys, "}\n",
                 eval ? cat("  eval: {", folder_keys(*eval, home), "}\n") : "", '\n', recipe.run,
                 !eval && recipe.holdout > 0 ? cat("eval: {holdout: ", recipe.holdout, "}\n") : ""));
  log_info(recipe.summary, "\nWrote ", output, "; `lockstep train` runs it.");
}

}  // namespace

void init(const InitArguments& arguments) {
  on_first_rank(*world(), [&] { write_job(arguments); });
}

}  // namespace lockstep::commands
