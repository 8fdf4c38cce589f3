// The parts of a model's signature, to and from their stored form.
#pragma once

#include "formats.pb.h"
#include "lockstep/csv.h"
#include "lockstep/detail/manifest.h"

namespace lockstep::detail::inline libstore {

void store_input(const ModelInput& input, stored::Model::Input& out);
ModelInput load_input(const stored::Model::Input& in);

void store_csv_options(const data::CsvOptions& options, stored::CsvOptions& out);
data::CsvOptions load_csv_options(const stored::CsvOptions& in);

}  // namespace lockstep::detail::inline libstore
