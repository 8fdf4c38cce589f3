#include "keras/description.h"

#include "lockstep/detail/json.h"
#include "lockstep/detail/view.h"

namespace lockstep::detail::inline libinterop::keras {
namespace {

Setting text(const auto& value) { return Setting::scalar(cat(value)); }

Setting numbers(const Dims& values) {
  std::vector<Setting> items;
  for (const std::int64_t value : values) items.push_back(text(value));
  return Setting::list(std::move(items));
}

}  // namespace

Setting description_of(const Translation& translation) {
  std::vector<Setting> inputs, untrainable;
  for (const auto& [name, dtype, dims, tokenizer] : translation.inputs) {
    inputs.push_back(Setting::map({{"name", text(name)}, {"dtype", text(dtype)}, {"dims", numbers(dims)}}));
    if (!tokenizer.empty()) inputs.back().set("tokenizer", text(tokenizer));
  }
  for (const auto& [reason, layer] : translation.unsupported.in_training)
    untrainable.push_back(Setting::map({{"reason", text(reason)}, {"weights_of", text(layer)}}));
  return Setting::map({{"keras_version", numbers({translation.version.major, translation.version.minor})},
                       {"inputs", Setting::list(std::move(inputs))},
                       {"model", translation.model},
                       {"untrainable", Setting::list(std::move(untrainable))}});
}

Translation translation_of(const Setting& description) {
  const Dims version =
      schema::list(schema::integer()).sized(2, 2).check(description["keras_version"]).integers();
  Translation translation{.version = {static_cast<int>(version[0]), static_cast<int>(version[1])},
                          .model = description["model"]};
  const Setting inputs = description["inputs"];
  const Setting untrainable = description["untrainable"];
  for (const Setting& input : inputs.items())
    translation.inputs.push_back({input["name"].text(), parse_dtype(input["dtype"].text()),
                                  input["dims"].integers(), text_or_empty(input["tokenizer"])});
  for (const Setting& refusal : untrainable.items())
    translation.unsupported.in_training.push_back({refusal["reason"].text(), refusal["weights_of"].text()});
  return translation;
}

}  // namespace lockstep::detail::inline libinterop::keras
