#pragma once

#include <string>

#include "lockstep/detail/attributes.h"
#include "lockstep/detail/node.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libcore {

/// A key that is equal for two nodes exactly when they apply equal ops to the same tensors.
inline std::string computation_key(const Op& op, const Tensors& inputs) {
  std::string key(op.name());
  for (const ValueId id : inputs) key += cat(' ', id.node, '.', id.output);
  return cat(key, ';', op.attributes().fingerprint());
}

}  // namespace lockstep::detail::inline libcore
