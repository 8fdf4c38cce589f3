// A .keras file, written again from what a description keeps of it.

#include <zip.h>

#include <nlohmann/json.hpp>
#include <set>

#include "keras/description.h"
#include "keras/weights.h"
#include "lockstep/detail/files.h"
#include "lockstep/detail/keras_export.h"
#include "lockstep/detail/temporary_folder.h"

namespace lockstep::detail::inline libinterop {
namespace keras {
namespace {

/// Keras would look for the state of an optimizer that a config names.
std::string without_optimizers(const std::string& config) {
  using Json = nlohmann::ordered_json;
  return Json::parse(config,
                     [](int /*depth*/, Json::parse_event_t event, const Json& parsed) {
                       return event != Json::parse_event_t::key || parsed != "compile_config";
                     })
      .dump();
}

void write_zip(const std::filesystem::path& path, const std::map<std::string, std::string>& texts,
               const std::filesystem::path& weights) {
  std::unique_ptr<zip_t, void (*)(zip_t*)> zip(zip_open(path.c_str(), ZIP_CREATE, nullptr), zip_discard);
  if (!zip) fail("cannot write ", path);
  const auto add = [&](const char* name, zip_source_t* source) {
    const zip_int64_t index = zip_file_add(zip.get(), name, source, ZIP_FL_ENC_UTF_8);
    if (index < 0 || zip_set_file_compression(zip.get(), index, ZIP_CM_STORE, 0) != 0)
      fail("cannot write ", path, ": ", zip_strerror(zip.get()));
  };
  for (const auto& [name, text] : texts)
    add(name.c_str(), zip_source_buffer(zip.get(), text.data(), text.size(), 0));
  add(kArchivedWeights, zip_source_file(zip.get(), weights.c_str(), 0, ZIP_LENGTH_TO_END));
  if (zip_close(zip.get()) != 0) fail("cannot write ", path, ": ", zip_strerror(zip.get()));
  std::ignore = zip.release();
}

}  // namespace

Setting archive_description(const KerasFile& file, const Datasets& datasets) {
  Setting texts = Setting::map(), weights = Setting::map(), counters = Setting::map();
  for (const auto& [name, text] : file.texts) texts.set(name, Setting::scalar(text));
  std::set<std::string> of_variables;
  for (const auto& [variable, dataset] : datasets) {
    weights.set(variable, Setting::scalar(dataset));
    of_variables.insert(dataset);
  }
  for (const std::string& dataset : datasets_of_layers(file)) {
    if (of_variables.contains(dataset) || !file.weights->dims(dataset).value().empty()) continue;
    Array count(DType::float64, {});
    file.weights->read(dataset, view_of(count));
    counters.set(dataset, Setting::scalar(cat(count.at(0))));
  }
  return Setting::map({{"texts", texts}, {"weights", weights}, {"counters", counters}});
}

}  // namespace keras

void write_keras_archive(const std::filesystem::path& file, const Setting& description,
                         const TensorReader& read) {
  const Setting archive = description["archive"];
  if (!archive) {
    reject(file,
           ": only the model directory of a job whose `estimator.model` was a .keras file can be written as "
           "one; export .onnx or .safetensors instead");
  }
  const TemporaryFolder folder;
  const std::filesystem::path weights = folder.path() / keras::kArchivedWeights,
                              zip = folder.path() / "model.keras";
  const Setting variables = archive["weights"], counters = archive["counters"], kept = archive["texts"];
  keras::write_hdf5(weights, [&](const keras::DatasetWriter& write) {
    for (const auto& [variable, dataset] : variables.entries()) write(dataset.text(), read(variable));
    for (const auto& [dataset, count] : counters.entries())
      write(dataset, Array({}, std::vector{count.number()}));
  });
  std::map<std::string, std::string> texts;
  for (const auto& [name, text] : kept.entries())
    texts[name] = name == "config.json" ? keras::without_optimizers(text.text()) : text.text();
  keras::write_zip(zip, texts, weights);
  write_file(file, read_file(zip));
}

}  // namespace lockstep::detail::inline libinterop
