#include "keras/small_integers.h"

#include <algorithm>
#include <array>

#include "keras/json.h"
#include "keras/operators.h"

namespace lockstep::detail::inline libinterop::keras {
namespace {

constexpr std::array kSmallTypes = {"int8", "int16", "uint8", "uint16", "uint32", "uint64"};

// Both lists have operators and layers.
constexpr std::array kArithmetic = {"add",    "subtract", "multiply", "average", "negative",
                                    "square", "power",    "matmul",   "einsum",  "cumsum"};
constexpr std::array kKeepType = {"absolute",
                                  "broadcast_to",
                                  "cast",
                                  "clip",
                                  "concatenate",
                                  "cropping1d",
                                  "cropping2d",
                                  "dropout",
                                  "expand_dims",
                                  "flatten",
                                  "flip",
                                  "floor_divide",
                                  "get_item",
                                  "global_max_pooling1d",
                                  "global_max_pooling2d",
                                  "identity",
                                  "max",
                                  "max_pooling1d",
                                  "max_pooling2d",
                                  "maximum",
                                  "min",
                                  "minimum",
                                  "mod",
                                  "ones_like",
                                  "permute",
                                  "relu",
                                  "repeat_vector",
                                  "reshape",
                                  "round",
                                  "sign",
                                  "sort",
                                  "squeeze",
                                  "stack",
                                  "stop_gradient",
                                  "take_along_axis",
                                  "tile",
                                  "transpose",
                                  "up_sampling1d",
                                  "up_sampling2d",
                                  "where",
                                  "zero_padding1d",
                                  "zero_padding2d",
                                  "zeros_like"};

/// The tensors and the numbers among a call's arguments.
std::vector<Setting> operands_of(const Call& call) {
  std::vector<Setting> given = call.args;
  for (const auto& [key, value] : call.kwargs.entries()) {
    if (key == "x" || key == "y" || key == "x1" || key == "x2" || key == "b") given.push_back(value);
  }
  return flattened(Setting::list(std::move(given)));
}

}  // namespace

SmallIntegers::SmallIntegers(const std::vector<Setting>& input_layers) {
  for (const Setting& layer : input_layers) {
    if (std::ranges::count(kSmallTypes, text_or_empty(layer["config"]["dtype"])) > 0)
      values_.insert(name_of(layer));
  }
}

void SmallIntegers::follow(const Call& call) {
  const auto is_small = [&](const Setting& operand) {
    return is_tensor(operand) && values_.contains(operand["tensor"].text());
  };
  // A real number or a tensor of another type makes Keras choose a wider type.
  const auto stays_small = [&](const Setting& operand) {
    return is_tensor(operand) ? is_small(operand)
                              : text_or_empty(operand).find_first_of(".e") == std::string::npos;
  };
  std::vector<Setting> operands = operands_of(call);
  if (std::ranges::none_of(operands, is_small)) return;
  const bool is_op = is_operator(call.layer);
  const std::string function = is_op ? function_of(call.layer) : type_of(call.layer);
  if (function == "where") operands.erase(operands.begin());
  if (function == "take_along_axis") operands.resize(1);
  if (!std::ranges::all_of(operands, stays_small)) return;
  if (std::ranges::count(kArithmetic, function) > 0)
    reject("its integers would wrap round in Keras; cast them to float32 or int32 first");
  const Setting config = call.layer["config"];
  const bool casts = is_op && (config["function"] ? call.kwargs["dtype"] : config["dtype"]);
  if (!casts && std::ranges::count(kKeepType, function) > 0) values_.insert(call.name);
}

}  // namespace lockstep::detail::inline libinterop::keras
