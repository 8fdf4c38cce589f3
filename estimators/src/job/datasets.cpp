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
      {{"image_folder",
        {schema::required("path", schema::path(), "A folder of PNG files with a metadata.jsonl.")}},
       [](const Setting& s, const data::ImageOptions& pictures) {
         return data::image_folder(s["path"].text(), pictures);
       }},
  };
  return formats;
}

}  // namespace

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
