#include "keys/data_keys.h"
#include "keys/run_keys.h"
#include "lockstep/detail/csv_keys.h"

namespace lockstep::detail::inline libjobs {
namespace {

struct DataFormat {
  schema::Variant schema;
  Dataset (*open)(const Setting&, const FolderSettings&, const Job::Data&);
};

Schema npy_files() {
  return schema::either(
      {schema::path(), schema::list(schema::path()).sized(1), schema::map_of(schema::path()).sized(1)});
}

/// Files without names are called `stem`, or `stem_0`, `stem_1`, ... if they are listed.
std::vector<data::NamedFile> named_files(const Setting& files, const std::string& stem) {
  if (files.is_scalar()) return {{stem, files.text()}};
  std::vector<data::NamedFile> named;
  if (files.is_list()) {
    for (const Setting& file : files.items()) named.push_back({cat(stem, '_', named.size()), file.text()});
  } else {
    for (const auto& [name, file] : files.entries()) named.push_back({name, file.text()});
  }
  return named;
}

void bind_csv_data(Keys& keys, data::CsvOptions& options) {
  keys.add(schema::required("path", schema::path(),
                            "A CSV or TSV file, plain or gzip, or a pattern of such files."));
  bind_csv(keys, options);
}

Dataset open_typed_for_training(const Setting& s, const FolderSettings& /*wanted*/, const Job::Data& given) {
  return open_typed_table(s, read_keys(s, bind_records), RecordUse::training, {}, given);
}

DataFormat record_format(TableFormat format, const char* path_doc) {
  schema::Fields fields = fields_of(bind_records);
  fields.insert(fields.begin(), schema::required("path", schema::path(), path_doc));
  return {{to_string(format), fields}, open_typed_for_training};
}

template <class Kind>
const Kind& program_data(const Job::Data& given) {
  if (const auto* data = std::get_if<Kind>(&given)) return *data;
  reject("this data was in a program's memory; have that program give it, or name a file in its place");
}

schema::Field pixel_range_field() {
  return schema::optional("pixel_range", pixel_range_schema(),
                          "Black and white, if the features are pictures.")
      .affects(schema::Effect::training);
}

Dataset with_stated_range(const Dataset& dataset, const Setting& settings) {
  const Setting range = settings["pixel_range"];
  return range ? data::with_pixel_range(dataset, pixel_range_of(range)) : dataset;
}

DataFormat frame_format() {
  schema::Fields fields = fields_of(bind_records);
  fields.push_back(pixel_range_field());
  return {{to_string(TableFormat::frame), fields}, open_typed_for_training};
}

void bind_image_folder(Keys& keys, FolderSettings& options) {
  auto& [images, folder, targets] = options;
  keys.add(schema::required("path", schema::path(), "A folder of images."));
  keys.add(schema::optional("target_path", schema::path(),
                            "What those should become, for an image_to_image_gan or a cycle_gan."));
  keys.add(schema::optional("target_channels", schema::choice({"1", "3"}),
                            "The default is 3, and for a cycle_gan `channels`."));
  keys.optional("captions", folder.captions, schema::path(), "COCO's JSON, or metadata that lies elsewhere.");
  keys.optional("embeddings", folder.embeddings, schema::path(), "A .npy file of the captions' embeddings.");
  keys.optional("classes", folder.classes, schema::list(schema::text()).sized(1),
                "The classes' folders, in the order of their numbers.");
  keys.optional("height", images.height, schema::positive(),
                "The default is the estimator's, or else the first picture's.");
  keys.optional("width", images.width, schema::positive(), "The default is found as that of height is.");
  keys.optional("channels", images.channels, schema::choice({"1", "3"}), "The default is 3.");
  keys.optional("random_flip", folder.random_flip, schema::boolean(), "From left to right, in training.")
      .affects(schema::Effect::training);
  keys.optional("random_crop", folder.random_crop, schema::integer().at_least(0),
                "The pixels by which a crop may move, in training.")
      .affects(schema::Effect::training);
  keys.optional("check_pixels", folder.check_pixels, schema::boolean(),
                "Whether every picture is decoded before training, as by default.");
  keys.optional("skip_broken", folder.skip_broken, schema::boolean(),
                "Leave out the pictures that cannot be read.");
  keys.defaulted("cache_megabytes", images.cache_megabytes, schema::integer().at_least(0).at_most(1 << 30),
                 "The most that each process keeps of this folder's decoded pictures.");
}

Dataset open_image_folder(const Setting& settings, const FolderSettings& wanted, const Job::Data& /*given*/) {
  FolderSettings options = wanted;
  // A stated size replaces a network's way to fit pictures.
  if (settings["height"] || settings["width"]) {
    options.images.fit.reset();
    options.images.keeps_smaller = false;
  }
  options = read_keys(settings, bind_image_folder, options);
  const Setting targets = settings["target_path"], channels = settings["target_channels"];
  if (wanted.targets == FolderSettings::Targets::none) {
    for (const Setting& key : {targets, channels}) {
      if (key) reject(key.place().key, " is only for an image_to_image_gan or a cycle_gan");
    }
    return data::image_folder(settings["path"].text(), options.images, options.folder);
  }
  if (!targets) reject("expected target_path, the folder of what the pictures should become");
  const bool is_paired = wanted.targets == FolderSettings::Targets::paired;
  const std::int64_t usual_channels = is_paired ? 3 : options.images.channels;
  return data::image_pairs(settings["path"].text(), targets.text(), options.images, options.folder,
                           {channels ? channels.integer() : usual_channels, is_paired});
}

const std::vector<DataFormat>& data_formats() {
  static const std::vector<DataFormat> formats = {
      {{"idx",
        {schema::required("features", schema::path(), "The images, plain or gzip."),
         schema::optional("labels", schema::path(), "Their classes."), pixel_range_field()}},
       [](const Setting& s, const FolderSettings&, const Job::Data&) {
         return with_stated_range(data::idx(s["features"].text(), s["labels"] ? s["labels"].text() : ""), s);
       }},
      {{"npy",
        {schema::required("features", npy_files(), "A file, a list of files, or a map from names to files."),
         schema::optional("labels", npy_files(), "The same, in the order of the model's outputs."),
         pixel_range_field()}},
       [](const Setting& s, const FolderSettings&, const Job::Data&) {
         return with_stated_range(
             data::npy(named_files(s["features"], "input"), named_files(s["labels"], "label")), s);
       }},
      {{"csv", fields_of(bind_csv_data)},
       [](const Setting& s, const FolderSettings&, const Job::Data&) {
         return data::csv(s["path"].text(), read_keys(s, bind_csv));
       }},
      record_format(TableFormat::parquet, "A Parquet file, or a folder or pattern of such files."),
      record_format(TableFormat::jsonl, "A JSON Lines file, plain or gzip, or a pattern of such files."),
      record_format(TableFormat::tfrecord,
                    "A file of tf.train.Example, plain or gzip, or a pattern of such files."),
      {{"image_folder", fields_of(bind_image_folder)}, open_image_folder},
      frame_format(),
      {{"dataset", {pixel_range_field()}},
       [](const Setting& s, const FolderSettings&, const Job::Data& given) {
         return with_stated_range(Dataset(program_data<Dataset>(given).source()), s);
       }},
  };
  return formats;
}

}  // namespace

Schema dataset_schema() {
  return schema::tagged(
      "format", schema::variants_of(data_formats()),
      {schema::defaulted("shuffle", schema::boolean(), "true", "Whether training reorders each epoch.")
           .affects(schema::Effect::training)});
}

std::optional<TableFormat> table_format_in(const Setting& settings) {
  return table_format_named(settings["format"].text());
}

bool is_programs_data(const Setting& settings) {
  return table_format_in(settings) == TableFormat::frame || settings["format"].text() == "dataset";
}

Dataset open_typed_table(const Setting& settings, const data::CsvOptions& options, RecordUse use,
                         const CsvFallbacks& fallbacks, const Job::Data& given) {
  const TableFormat format = *table_format_in(settings);
  const std::vector<std::string> skipped = settings["skip_columns"].texts();
  if (format != TableFormat::frame)
    return open_records(format, settings["path"].text(), options, skipped, use, fallbacks);
  return with_stated_range(open_frame(program_data<data::Frame>(given), options, skipped, use, fallbacks),
                           settings);
}

Dataset open_dataset(const Setting& settings, const FolderSettings& wanted, const Job::Data& given) {
  const auto open = schema::entry_named(data_formats(), settings["format"]).open;
  return located(settings.where(), [&] { return open(settings, wanted, given); });
}

}  // namespace lockstep::detail::inline libjobs
