// The `feature_columns` of a job.
#pragma once

#include <vector>

#include "lockstep/detail/schema.h"
#include "lockstep/feature_columns.h"

namespace lockstep::detail::inline libjobs {

Schema feature_columns_schema();
/// None if the setting is absent.
std::vector<FeatureColumn> make_feature_columns(const Setting& settings);

}  // namespace lockstep::detail::inline libjobs
