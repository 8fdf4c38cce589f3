// The keys of a DNN's heads.
#pragma once

#include "lockstep/detail/keys.h"
#include "lockstep/heads.h"

namespace lockstep::detail::inline libjobs {

void bind_classifier(Keys& keys, heads::ClassOptions& options);
void bind_regressor(Keys& keys, heads::RegressionOptions& options);
/// One head, or a list of them.
Schema head_schema();
std::shared_ptr<const Head> make_head(const Setting& head);

}  // namespace lockstep::detail::inline libjobs
