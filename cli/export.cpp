#include <ranges>

#include "commands.h"
#include "lockstep/detail/schema.h"
#include "lockstep/predictor.h"

namespace lockstep::cli {
namespace {

/// From "20,8".
Dims dims_in(const std::string& text) {
  const detail::Schema size = detail::schema::integer().at_least(1);
  Dims dims;
  for (const auto part : std::views::split(text, ','))
    dims.push_back(
        size.check(detail::Setting::scalar({part.begin(), part.end()}, {"command line", "--input-shape"}))
            .integer());
  return dims;
}

}  // namespace

void export_model(const Subject& model, const ExportArguments& arguments) {
  ExportOptions options{.noise_as_input = arguments.noise_as_input};
  for (const std::string& text : arguments.input_shapes) options.input_shapes.push_back(dims_in(text));
  Predictor::load(model.path, config_for(model)).export_model(arguments.output, options);
}

}  // namespace lockstep::cli
