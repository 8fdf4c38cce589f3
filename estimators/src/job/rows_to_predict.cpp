#include "lockstep/detail/rows_to_predict.h"

#include "job/datasets.h"
#include "job/stored_job.h"
#include "lockstep/csv.h"
#include "lockstep/detail/agreement.h"
#include "lockstep/detail/cells.h"
#include "lockstep/detail/log.h"

namespace lockstep::detail {
namespace {

/// `owner` is an estimator or a head.
void add_labels(const Setting& owner, std::vector<std::string>& labels) {
  if (const Setting label = owner["label"]) {
    for (const std::string& name : label.texts()) labels.push_back(name);
  }
  const Setting head = owner["head"];
  if (head.is_map()) return add_labels(head, labels);
  for (const Setting& item : head.items()) add_labels(item, labels);
}

// How the training files were saved need not be how this one was, so that counts only where the file does
// not speak for itself.
Dataset open_like(const std::filesystem::path& file, const data::CsvOptions& trained) {
  const bool renames_header = trained.header == true && !trained.columns.empty();
  try {
    return csv_without_labels(file, {.labels = trained.labels,
                                     .columns = trained.columns,
                                     .header = renames_header ? trained.header : std::nullopt,
                                     .decimal = trained.decimal,
                                     .encoding = trained.encoding,
                                     .missing = trained.missing,
                                     .replace = trained.replace});
  } catch (const InputError& first) {
    try {
      return csv_without_labels(file, trained);
    } catch (const InputError&) {
      throw first;
    }
  }
}

}  // namespace

Dataset rows_to_predict(const std::filesystem::path& file, const std::filesystem::path& model,
                        Communicator& communicator) {
  const std::string text = from_first_rank(communicator, [&] { return stored_job_text(model).value_or(""); });
  std::optional<Dataset> rows;
  together(communicator, [&] {
    data::CsvOptions options;
    const Setting job = text.empty() ? Setting() : parse_stored_job(text, model);
    if (const Setting train = job["data"]["train"]; train && train["format"].text() == "csv") {
      options = csv_options(train);
      if (stored_data_facts(text).decimal_commas) options.decimal = ',';
      add_labels(job["estimator"], options.labels);
    }
    rows = open_like(file, options);
  });
  if (communicator.rank().index == 0) {
    for (const std::string& note : reading_notes(*rows->source())) log_line(note);
  }
  return *rows;
}

}  // namespace lockstep::detail
