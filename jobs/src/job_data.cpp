#include "job_data.h"

#include <algorithm>
#include <map>

#include "images_to_predict.h"
#include "keys/data_keys.h"
#include "lockstep/detail/csv_keys.h"
#include "lockstep/detail/csv_like.h"
#include "lockstep/detail/images.h"
#include "lockstep/detail/label_columns.h"
#include "lockstep/detail/signature.h"
#include "lockstep/detail/sources.h"
#include "types/estimator_type.h"
#include "types/trained_model.h"

namespace lockstep::detail::inline libjobs {
namespace {

using Columns = std::vector<data::Column>;
using Names = std::vector<std::string>;

bool has_format(const Setting& settings, std::string_view format) {
  return settings["format"].text() == format;
}

/// A size that the estimator leaves open is that of training, whichever image now comes first.
FolderSettings wanted_of(const Setting& job, const Columns& columns, bool for_evaluation) {
  FolderSettings wanted = estimator_type(job).folder_settings(job["estimator"]);
  wanted.folder.for_evaluation = for_evaluation;
  const auto found = std::ranges::find_if(
      columns, [](const data::Column& column) { return !column.is_label && is_image(column.dims); });
  if (wanted.images.height == 0 && found != columns.end()) {
    wanted.images = {found->dims[0], found->dims[1], found->dims.size() == 3 ? found->dims[2] : 1};
    wanted.images.fit = found->fit;
  }
  return wanted;
}

Names folder_classes(const Setting& settings, FolderSettings wanted, const Names& known = {}) {
  if (settings["captions"]) wanted.folder.captions = settings["captions"].text();
  wanted.folder.classes = known;
  return located(settings.where(), [&] { return classes_of_folder(settings["path"].text(), wanted.folder); });
}

/// Classes keep their numbers even if a folder has gone.
Setting with_trained_classes(Setting settings, const FolderSettings& wanted, const Names& classes) {
  if (classes.empty() || settings["classes"]) return settings;
  const Names found = folder_classes(settings, wanted, classes);
  for (const std::string& name : found) {
    if (std::ranges::count(classes, name) > 0) continue;
    settings["path"].reject("the model has no class '", name, "'; ", suggest(name, classes),
                            ". For other classes, train in another model_dir");
  }
  if (!found.empty()) settings.set("classes", Setting::list_of(classes));
  return settings;
}

Setting like_training_folder(Setting settings, const Setting& job, const std::optional<SavedModel>& stored) {
  const Setting train = job["data"]["train"];
  if (!has_format(train, "image_folder")) return settings;
  for (const char* key : {"height", "width", "channels", "target_channels", "classes", "embeddings"}) {
    if (!settings[key] && train[key]) settings.set(key, train[key]);
  }
  // Only its training folder has the classes of a model without a signature.
  if (!stored || !lacks_signature(*stored)) return settings;
  return with_trained_classes(settings, wanted_of(job, {}, true),
                              folder_classes(train, wanted_of(job, {}, false)));
}

/// What cells mean holds for every file, beside what its own keys add. How a file is saved is its own matter,
/// so the decimal mark and encoding of training count only where it does not show them.
Dataset open_like_training_table(const Setting& settings, const data::CsvOptions& trained,
                                 const Names& labels, RecordUse use, const Job::Data& given) {
  const TableFormat format = *table_format_in(settings);
  data::CsvOptions options = read_keys(settings, format == TableFormat::csv ? bind_csv : bind_records,
                                       {.labels = labels,
                                        .missing = trained.missing,
                                        .replace = trained.replace,
                                        .signs = trained.signs,
                                        .quote = trained.quote});
  if (settings["missing"] && trained.missing)
    options.missing->insert(options.missing->end(), trained.missing->begin(), trained.missing->end());
  CsvFallbacks fallbacks{trained.decimal, trained.encoding};
  for (const auto& [column, cells] : trained.replace) fallbacks.replaced_columns.insert(column);
  return located(settings.where(), [&] {
    if (format != TableFormat::csv) return open_typed_table(settings, options, use, fallbacks, given);
    return (use == RecordUse::prediction ? csv_to_predict : csv_like)(settings["path"].text(), options,
                                                                      fallbacks);
  });
}

/// Whether the model learned its classes as numbers, without the names of folders.
bool has_numbered_classes(const Setting& job, const Columns& columns) {
  const auto is_numbered = [&](const data::Column& column) {
    return estimator_type(job).holds_classes(job["estimator"], column) && !column.is_text && !column.csv;
  };
  return classes_in(columns).empty() && std::ranges::any_of(columns, is_numbered);
}

/// Each folder at the place that its name gives. None unless all names are different whole numbers.
std::optional<Names> in_places_of_numbers(const Names& folders) {
  constexpr std::size_t kMaxDigits = 5;
  std::map<std::size_t, std::string> numbered;
  for (const std::string& name : folders) {
    const bool is_number =
        name.size() <= kMaxDigits && name.find_first_not_of("0123456789") == std::string::npos;
    if (!is_number || !numbered.emplace(std::stoul(name), name).second) return std::nullopt;
  }
  Names classes = numbered_categories(static_cast<std::int64_t>(numbered.rbegin()->first) + 1);
  for (const auto& [number, name] : numbered) classes[number] = name;
  return classes;
}

/// Labels as the numbers that they are, like those of an array.
class UnnamedLabels final : public SourceAdapter {
 public:
  explicit UnnamedLabels(SourcePtr inner) : SourceAdapter(std::move(inner)) {
    for (data::Column& column : columns_) {
      if (!column.is_label) continue;
      column.has_names = false;
      column.classes.clear();
    }
  }
};

/// The bytewise order of folders need not be that of a model's class numbers, so it is not taken for it.
Dataset open_numbered_folders(Setting settings, const Setting& estimator, const FolderSettings& wanted) {
  const Names folders = folder_classes(settings, wanted);
  if (!settings["classes"] && !folders.empty()) {
    const Names named = estimator["classes"].texts();
    const auto is_named = [&](const std::string& name) { return std::ranges::count(named, name) > 0; };
    const std::optional<Names> classes =
        std::ranges::all_of(folders, is_named) ? named : in_places_of_numbers(folders);
    if (!classes) {
      settings["path"].reject(
          "the model learned its classes as numbers, and does not know that of '", folders.back(),
          "'; list the folders in the order of their numbers, as `classes` beside this path");
    }
    settings.set("classes", Setting::list_of(*classes));
  }
  return Dataset(std::make_shared<UnnamedLabels>(open_dataset(settings, wanted).source()));
}

}  // namespace

Dataset open_train_data(const Setting& job, const std::optional<SavedModel>& stored,
                        const std::optional<data::ImageOptions>& pictures, const Job::Data& given) {
  Setting settings = job["data"]["train"];
  const Columns columns = trained_columns(stored, std::nullopt);
  FolderSettings wanted = wanted_of(job, columns, false);
  if (pictures && wanted.images.height == 0 && !stored) wanted.images = *pictures;
  if (!stored) return open_dataset(settings, wanted, given);
  const bool is_folder = has_format(settings, "image_folder");
  if (is_folder) settings = with_trained_classes(settings, wanted, classes_in(columns));
  Dataset dataset = is_folder && !lacks_signature(*stored) && has_numbered_classes(job, columns)
                        ? open_numbered_folders(settings, job["estimator"], wanted)
                        : open_dataset(settings, wanted, given);
  located(settings.where(), [&] { require_same_reading(*dataset.source(), *stored); });
  return dataset;
}

Dataset open_eval_data(const Setting& job, const std::optional<SavedModel>& stored,
                       const std::optional<Dataset>& train, const Job::Data& given) {
  const Setting settings = job["data"]["eval"];
  const Setting of_training = job["data"]["train"];
  const Columns columns = trained_columns(stored, train);
  const FolderSettings wanted = wanted_of(job, columns, true);
  if (has_format(settings, "image_folder")) {
    const Setting folder = like_training_folder(settings, job, stored);
    if (!(stored && lacks_signature(*stored)) && has_numbered_classes(job, columns))
      return open_numbered_folders(folder, job["estimator"], wanted);
    return open_dataset(folder, wanted);
  }
  const auto table = stored ? stored->csv : columns.empty() ? nullptr : columns.front().csv;
  if (!table_format_in(settings) || !table) return open_dataset(settings, wanted, given);
  return open_like_training_table(settings, *table,
                                  table_format_in(of_training) ? of_training["labels"].texts() : Names(),
                                  RecordUse::evaluation, given);
}

Dataset open_data_to_predict(const Setting& settings, const Predictor& model, const Job::Data& given) {
  if (has_format(settings, "image_folder")) {
    const Columns inputs = model.inputs();
    if (inputs.size() != 1) reject("a folder of pictures is one input, but the model takes ", inputs.size());
    data::Column input = inputs.front();
    for (std::size_t axis = 0; const char* key : {"height", "width"}) {
      if (settings[key] && axis < input.dims.size()) input.dims[axis] = settings[key].integer();
      ++axis;
    }
    return open_images(settings["path"].text(), input);
  }
  if (!table_format_in(settings)) return open_dataset(settings, {}, given);
  const auto trained = model.table_options();
  return open_like_training_table(settings, trained ? *trained : data::CsvOptions(), {},
                                  RecordUse::prediction, given);
}

}  // namespace lockstep::detail::inline libjobs
