#include "lockstep/detail/stored_model.h"

#include <algorithm>

#include "lockstep/detail/agreement.h"
#include "lockstep/detail/checkpoints.h"
#include "lockstep/detail/csv_keys.h"
#include "lockstep/detail/exported_model.h"
#include "lockstep/detail/stored_job.h"

namespace lockstep::detail::inline libstore {
namespace {

namespace fs = std::filesystem;

/// `owner` is an estimator or a head.
void add_labels(const Setting& owner, std::vector<std::string>& labels) {
  if (const Setting label = owner["label"]) {
    for (const std::string& name : label.texts()) labels.push_back(name);
  }
  const Setting head = owner["head"];
  if (head.is_map()) return add_labels(head, labels);
  for (const Setting& item : head.items()) add_labels(item, labels);
}

}  // namespace

std::optional<SavedModel> stored_model(const fs::path& path, Communicator& communicator) {
  const std::string bytes = from_first_rank(communicator, [&] {
    std::optional<Manifest> manifest =
        is_exported_model(path) ? decode_manifest(read_exported_model(path).manifest) : newest_manifest(path);
    if (!manifest) return std::string();
    if (!manifest->model.csv && lacks_signature(manifest->model))
      manifest->model.csv = csv_options_in_job(path);
    return encode(Manifest{.model = manifest->model});
  });
  return bytes.empty() ? std::nullopt : std::optional(decode_manifest(bytes).model);
}

std::shared_ptr<const data::CsvOptions> csv_options_in_job(const fs::path& path) {
  const fs::path model = model_directory_of(path);
  const std::optional<std::string> text = stored_job_text(model);
  if (!text) return nullptr;
  const Setting job = parse_stored_job(*text, model);
  const Setting train = job["data"]["train"];
  if (!train || train["format"].text() != "csv") return nullptr;
  data::CsvOptions options = read_keys(train, bind_csv);
  if (stored_data_facts(*text).decimal_commas) options.decimal = ',';
  add_labels(job["estimator"], options.labels);
  return std::make_shared<data::CsvOptions>(std::move(options));
}

bool lacks_signature(const SavedModel& model) {
  return std::ranges::any_of(
      model.inputs, [](const ModelInput& input) { return input.pixels == ModelInput::Pixels::unrecorded; });
}

}  // namespace lockstep::detail::inline libstore
