#include "job/datasets.h"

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
  schema::Fields fields = {
      schema::required("path", schema::path(),
                       "A CSV or TSV file, plain or gzip, or a pattern of such files."),
      schema::optional("labels", schema::either({schema::text(), schema::list(schema::text()).sized(1)}),
                       "The columns that are labels.")};
  for (const schema::Field& field : csv_reading_fields()) fields.push_back(field);
  return fields;
}

schema::Field pixel_range_field() {
  return schema::optional("pixel_range", pixel_range_schema(),
                          "Black and white, if the features are pictures.");
}

Dataset with_stated_range(const Dataset& dataset, const Setting& settings) {
  const Setting range = settings["pixel_range"];
  return range ? data::with_pixel_range(dataset, pixel_range_of(range)) : dataset;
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

const std::vector<DataFormat>& data_formats() {
  static const std::vector<DataFormat> formats = {
      {{"idx",
        {schema::required("features", schema::path(), "The images, plain or gzip."),
         schema::optional("labels", schema::path(), "Their classes."), pixel_range_field()}},
       [](const Setting& s, const data::ImageOptions&) {
         return with_stated_range(data::idx(s["features"].text(), s["labels"] ? s["labels"].text() : ""), s);
       }},
      {{"npy",
        {schema::required("features", npy_files(), "A file, a list of files, or a map from names to files."),
         schema::optional("labels", npy_files(), "The same, in the order of the model's outputs."),
         pixel_range_field()}},
       [](const Setting& s, const data::ImageOptions&) {
         return with_stated_range(
             data::npy(named_files(s["features"], "input"), named_files(s["labels"], "label")), s);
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

schema::Fields csv_reading_fields() {
  using schema::optional;
  const Schema names = schema::list(schema::text()).sized(1);
  const Schema count = schema::integer().at_least(0);
  return {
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
      optional("signs", schema::choice({"convert", "drop"}),
               "For a column that mixes signs: `convert` reads 12% as 0.12, and `drop` as 12. Both ignore "
               "currencies."),
  };
}

data::CsvOptions csv_options(const Setting& settings, data::CsvOptions options) {
  if (const Setting labels = settings["labels"]) options.labels = labels.texts();
  if (const Setting columns = settings["columns"]) options.columns = columns.texts();
  if (const Setting header = settings["header"]) options.header = header.boolean();
  if (const Setting separator = settings["separator"]) options.separator = separator_of(separator);
  if (const Setting decimal = settings["decimal"]) options.decimal = decimal.text().front();
  if (const Setting encoding = settings["encoding"]) options.encoding = encoding.text();
  if (const Setting lines = settings["skip_lines"]) options.skip_lines = lines.integer();
  if (const Setting rows = settings["skip_footer"]) options.skip_footer = rows.integer();
  if (const Setting words = settings["missing"]) options.missing = words.texts();
  if (const Setting signs = settings["signs"])
    options.signs = signs.text() == "drop" ? data::NumberSigns::drop : data::NumberSigns::convert;
  const Setting replace = settings["replace"];
  for (const auto& [column, cells] : replace.entries()) {
    for (const auto& [from, to] : cells.entries()) options.replace[column][from] = to.text();
  }
  return options;
}

Schema pixel_range_schema() { return schema::list(schema::number()).sized(2, 2); }

data::PixelRange pixel_range_of(const Setting& setting) {
  const data::PixelRange range{setting.items().front().number(), setting.items().back().number()};
  if (range.black >= range.white)
    setting.reject("expected black and then a higher value for white, such as [0, 255]");
  return range;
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

}  // namespace lockstep::detail
