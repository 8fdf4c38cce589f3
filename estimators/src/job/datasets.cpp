#include "job/datasets.h"

#include "lockstep/detail/csv_like.h"
#include "lockstep/detail/pictures.h"

namespace lockstep::detail {
namespace {

struct DataFormat {
  schema::Variant schema;
  Dataset (*open)(const Setting&, const data::ImageOptions&);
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

schema::Fields csv_fields() {
  using schema::optional;
  const Schema names = schema::list(schema::text()).sized(1);
  const Schema count = schema::integer().at_least(0);
  return {
      schema::required("path", schema::path(),
                       "A CSV or TSV file, plain or gzip, or a pattern of such files."),
      optional("labels", schema::either({schema::text(), names}), "The columns that are labels."),
      optional("columns", names, "The names of the columns, for a file without a header."),
      optional("header", schema::boolean(), "Whether the table's first row is a header."),
      optional("separator", schema::text(), "One character, or `tab` or `space`."),
      optional("decimal", schema::choice({".", ","}), "The decimal mark."),
      optional("encoding", schema::text(), "One of iconv's names, such as windows-1250."),
      optional("skip_lines", count, "The lines above the table."),
      optional("skip_footer", count, "The rows below the table."),
      optional("missing", schema::list(schema::text()),
               "The words for a missing value, in place of the usual ones."),
      optional("replace", schema::map_of(schema::map_of(schema::text())),
               "For each column, cells and the text to read in their place."),
  };
}

char separator_of(const Setting& setting) {
  const std::string& text = setting.text();
  if (text == "tab" || text == "\\t") return '\t';
  if (text == "space") return ' ';
  if (text.size() != 1) setting.reject("found '", text, "', expected one character, tab or space");
  return text.front();
}

schema::Fields image_folder_fields() {
  using schema::optional;
  const Schema side = schema::integer().at_least(1);
  return {schema::required("path", schema::path(), "A folder of PNG, JPEG or WebP files."),
          optional("captions", schema::path(), "COCO's captions JSON."),
          optional("embeddings", schema::path(), "A .npy file of the captions' embeddings."),
          optional("classes", schema::list(schema::text()).sized(1),
                   "The classes' folders, in the order of their numbers."),
          optional("height", side, "The default is the estimator's, or else the first picture's."),
          optional("width", side, "Likewise."),
          optional("channels", schema::choice({"1", "3"}), "The default is 3."),
          optional("random_flip", schema::boolean(), "From left to right, in training."),
          optional("random_crop", schema::integer().at_least(0),
                   "The pixels by which a crop may move, in training."),
          optional("check_pixels", schema::boolean(),
                   "Whether every picture is decoded before training, as by default."),
          optional("skip_broken", schema::boolean(), "Leave out the pictures that cannot be read."),
          schema::defaulted("cache_megabytes", schema::integer().at_least(0).at_most(1 << 30),
                            cat(data::ImageOptions().cache_megabytes),
                            "The most that each process keeps of this folder's decoded pictures.")};
}

Dataset open_image_folder(const Setting& settings, const data::ImageOptions& wanted) {
  data::ImageOptions pictures = wanted;
  pictures.cache_megabytes = settings["cache_megabytes"].integer();
  if (const Setting height = settings["height"]) pictures.height = height.integer();
  if (const Setting width = settings["width"]) pictures.width = width.integer();
  if (const Setting channels = settings["channels"]) pictures.channels = channels.integer();
  data::ImageFolderOptions options{.classes = settings["classes"].texts()};
  if (const Setting captions = settings["captions"]) options.captions = captions.text();
  if (const Setting embeddings = settings["embeddings"]) options.embeddings = embeddings.text();
  if (const Setting check = settings["check_pixels"]) options.check_pixels = check.boolean();
  if (const Setting skip = settings["skip_broken"]) options.skip_broken = skip.boolean();
  if (const Setting flip = settings["random_flip"]) options.random_flip = flip.boolean();
  if (const Setting crop = settings["random_crop"]) options.random_crop = crop.integer();
  return data::image_folder(settings["path"].text(), pictures, options);
}

/// Its pictures get the size of those in training, and its classes their numbers, even if it lacks one.
Setting like_training_folder(Setting settings, const Setting& train, const data::ImageOptions& pictures) {
  for (const char* key : {"height", "width", "channels", "classes", "embeddings"}) {
    if (!settings[key] && train[key]) settings.set(key, train[key]);
  }
  if (pictures.height == 0 && !(settings["height"] && settings["width"])) {
    Setting quickly = train;
    quickly.set("check_pixels", Setting::scalar("false"));
    const Dims dims = open_dataset(quickly, pictures).source()->columns().front().dims;
    if (!settings["height"]) settings.set("height", Setting::scalar(cat(dims[0])));
    if (!settings["width"]) settings.set("width", Setting::scalar(cat(dims[1])));
  }
  if (settings["classes"] || settings["captions"] || train["captions"] ||
      classes_of_folder(settings["path"].text()).empty())
    return settings;
  std::vector<Setting> classes;
  for (const std::string& name : classes_of_folder(train["path"].text()))
    classes.push_back(Setting::scalar(name));
  if (!classes.empty()) settings.set("classes", Setting::list(classes));
  return settings;
}

const std::vector<DataFormat>& data_formats() {
  static const std::vector<DataFormat> formats = {
      {{"idx",
        {schema::required("features", schema::path(), "The images, plain or gzip."),
         schema::optional("labels", schema::path(), "Their classes.")}},
       [](const Setting& s, const data::ImageOptions&) {
         return data::idx(s["features"].text(), s["labels"] ? s["labels"].text() : "");
       }},
      {{"npy",
        {schema::required("features", npy_files(), "A file, a list of files, or a map from names to files."),
         schema::optional("labels", npy_files(), "The same, in the order of the model's outputs.")}},
       [](const Setting& s, const data::ImageOptions&) {
         return data::npy(named_files(s["features"], "input"), named_files(s["labels"], "label"));
       }},
      {{"csv", csv_fields()},
       [](const Setting& s, const data::ImageOptions&) {
         return data::csv(s["path"].text(), csv_options(s));
       }},
      {{"image_folder", image_folder_fields()}, open_image_folder},
  };
  return formats;
}

}  // namespace

data::CsvOptions csv_options(const Setting& settings) {
  data::CsvOptions options{.labels = settings["labels"].texts(), .columns = settings["columns"].texts()};
  if (const Setting header = settings["header"]) options.header = header.boolean();
  if (const Setting separator = settings["separator"]) options.separator = separator_of(separator);
  if (const Setting decimal = settings["decimal"]) options.decimal = decimal.text().front();
  if (const Setting encoding = settings["encoding"]) options.encoding = encoding.text();
  if (const Setting lines = settings["skip_lines"]) options.skip_lines = lines.integer();
  if (const Setting rows = settings["skip_footer"]) options.skip_footer = rows.integer();
  if (const Setting words = settings["missing"]) options.missing = words.texts();
  const Setting replace = settings["replace"];
  for (const auto& [column, cells] : replace.entries()) {
    for (const auto& [from, to] : cells.entries()) options.replace[column][from] = to.text();
  }
  return options;
}

Schema dataset_schema() {
  return schema::tagged(
      "format", schema::variants_of(data_formats()),
      {schema::defaulted("shuffle", schema::boolean(), "true", "Whether training reorders each epoch.")});
}

Dataset open_dataset(const Setting& settings, const data::ImageOptions& pictures) {
  const auto open = schema::entry_named(data_formats(), settings["format"]).open;
  return located(settings.where(), [&] { return open(settings, pictures); });
}

Dataset open_eval_dataset(const Setting& settings, const Setting& train, const data::ImageOptions& pictures) {
  if (settings["format"].text() == "image_folder" && train["format"].text() == "image_folder")
    return open_dataset(like_training_folder(settings, train, pictures), pictures);
  if (settings["format"].text() != "csv" || train["format"].text() != "csv")
    return open_dataset(settings, pictures);
  const data::CsvOptions trained = csv_options(train);
  return located(settings.where(), [&] {
    return csv_like(settings["path"].text(), csv_options(settings), {trained.decimal, trained.encoding});
  });
}

}  // namespace lockstep::detail
