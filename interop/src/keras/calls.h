// The calls of a functional model: which layer is given which tensors.
#pragma once

#include <string>
#include <vector>

#include "lockstep/detail/setting.h"

namespace lockstep::detail::inline libinterop::keras {

/// One call of a layer or an operator. In its arguments, a tensor is a map whose `tensor` is a value's name.
struct Call {
  Setting layer;
  std::string name;  ///< the result's name: the layer's, numbered from the second call on
  bool is_first = true;
  std::vector<Setting> args;
  Setting kwargs;
};

struct CallGraph {
  std::vector<Setting> inputs;  ///< the input layers
  std::vector<Call> calls;      ///< each after those whose results it takes
  std::vector<std::string> outputs;
};

bool is_model(const Setting& layer);
/// The layers of a functional or sequential model, in the order in which Keras saves their weights.
std::vector<Setting> layers_of(const Setting& model);
CallGraph read_calls(const Setting& model);

Setting tensor_named(std::string name);
bool is_tensor(const Setting& argument);
/// Whether the value of that name is among the call's arguments.
bool takes_tensor(const Call& call, const std::string& name);
/// The names of the tensors in an argument, in Keras's order, with "" for None.
std::vector<std::string> tensors_in(const Setting& argument);

}  // namespace lockstep::detail::inline libinterop::keras
