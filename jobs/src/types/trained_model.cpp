#include "types/trained_model.h"

#include <algorithm>

#include "lockstep/detail/import.h"
#include "lockstep/detail/yaml.h"

namespace lockstep::detail::inline libjobs {

std::vector<data::Column> trained_columns(const std::optional<SavedModel>& stored,
                                          const std::optional<Dataset>& train) {
  if (!stored) return train ? train->source()->columns() : std::vector<data::Column>();
  std::vector<data::Column> columns;
  for (const ModelInput& input : stored->inputs) {
    const std::vector<data::Column> own = input.sources();
    columns.insert(columns.end(), own.begin(), own.end());
  }
  return columns;
}

std::vector<std::string> classes_in(const std::vector<data::Column>& columns) {
  const auto named =
      std::ranges::find_if(columns, [](const data::Column& column) { return !column.classes.empty(); });
  return named == columns.end() ? std::vector<std::string>() : named->classes;
}

void require_same_file(const Setting& file, const std::string& stored) {
  require_same_import(file, open_import(file.text())->description(),
                      parse_yaml(stored, "the stored network", {}));
}

}  // namespace lockstep::detail::inline libjobs
