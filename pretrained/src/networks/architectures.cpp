#include "networks/architectures.h"

#include <algorithm>
#include <cmath>
#include <regex>

#include "lockstep/detail/backbone.h"
#include "lockstep/detail/json.h"

namespace lockstep::detail::inline libpretrained {
namespace {

constexpr std::array kArchitectures = {
    Architecture{"timm_resnet", timm_resnet, kFeatureMap},
    Architecture{"resnet", microsoft_resnet, kFeatureMap},
    Architecture{.name = "timm_vit", .build = timm_vit, .unpooled = kTokens, .has_fixed_size = true},
    Architecture{.name = "vit", .build = google_vit, .unpooled = kTokens, .has_fixed_size = true},
    Architecture{"dinov2", dinov2, kTokens},
    Architecture{
        .name = kFidInception, .build = fid_inception, .unpooled = kFeatureMap, .has_fixed_size = true},
    Architecture{"bert", bert, kTokens, true},
    Architecture{"roberta", bert, kTokens, true},
    Architecture{"xlm-roberta", bert, kTokens, true},
    Architecture{"distilbert", distilbert, kTokens, true},
    Architecture{"mpnet", mpnet, kTokens, true}};

template <class... Parts>
[[noreturn]] void refuse(const Parts&... parts) {
  throw UnknownArchitecture(cat(parts...));
}

void require_usual(const Setting& config, const char* key, const char* usual) {
  if (config[key] && text_or_empty(config[key]) != usual)
    refuse("its ", key, " is ", config[key].summary(), ", which is not supported");
}

/// Other variants have parts without weights, such as blurring, which the stored tensors would not show.
const char* timm_architecture(const Setting& config) {
  const std::string name = config["architecture"].text().substr(0, 100);
  const Setting changes = config["model_args"];
  for (const auto& [key, value] : changes.entries()) {
    if (key != "num_classes") refuse("it changes the ", key, " of timm's ", name, ", which is not supported");
  }
  if (std::regex_match(name, std::regex(R"((se|wide_)?res(net|next)\d+[cdst]?(_2|_\d+x\d+d)?)"))) {
    require_usual(config, "global_pool", "avg");
    return "timm_resnet";
  }
  if (!std::regex_match(name, std::regex(R"(vit_(tiny|small|base|large)_patch(8|16|32)_(224|384))")))
    refuse("timm's ", name, " is not supported; its ResNets, ResNeXts and plain ViTs are");
  require_usual(config, "global_pool", "token");
  return "timm_vit";
}

}  // namespace

const Architecture& architecture_for(const Setting& config) {
  if (config["pretrained_cfg"]) return architecture_named(timm_architecture(config));
  require_usual(config, "position_embedding_type", "absolute");
  for (const char* key : {"is_decoder", "use_swiglu_ffn"}) require_usual(config, key, "false");
  if (config["auto_map"] || config["quantization_config"] || !config["pruned_heads"].entries().empty())
    refuse("it has code of its own, or is quantised or pruned, which is not supported");
  return architecture_named(text_or_empty(config["model_type"]));
}

const Architecture& architecture_named(const std::string& name) {
  const auto* found = std::ranges::find(kArchitectures, name, &Architecture::name);
  if (found != kArchitectures.end()) return *found;
  refuse("the model_type '", name,
         "' is not supported; Lockstep builds ResNet, ViT, DINOv2, BERT, DistilBERT, RoBERTa, XLM-RoBERTa "
         "and MPNet");
}

std::vector<std::string> stages_of(const std::string& architecture, const Setting& config) {
  constexpr std::int64_t kStages = 4;
  const auto spread = [&](const char* prefix, std::int64_t blocks) {
    const std::int64_t count = std::min(blocks, kStages);
    std::vector<std::string> names;
    for (std::int64_t stage = 1; stage <= count; ++stage)
      names.push_back(cat(prefix, blocks * stage / count - 1));
    return names;
  };
  if (architecture == "timm_resnet") return {"layer1", "layer2", "layer3", "layer4"};
  if (architecture == "resnet") return spread("encoder.stages.", std::ssize(config["depths"].items()));
  if (architecture == "timm_vit") return spread("blocks.", timm_vit_blocks(config));
  if (architecture == "vit" || architecture == "dinov2")
    return spread("encoder.layer.", std::llround(number_in(config, "num_hidden_layers", 12)));
  return {};
}

bool has_head(const Setting& config, std::string_view ending) {
  return std::ranges::any_of(config["architectures"].texts(),
                             [&](const std::string& name) { return name.ends_with(ending); });
}

double number_in(const Setting& config, const char* key, double usual) {
  return config[key] ? config[key].number() : usual;
}

Activation activation_in(const Setting& config, const char* key, const char* usual) {
  const std::string name = config[key] ? config[key].text() : usual;
  if (name == "gelu_new" || name == "gelu_pytorch_tanh" || name == "gelu_fast") return {"approximate_gelu"};
  if (name != "gelu" && name != "relu" && name != "silu" && name != "swish")
    reject("the activation '", name, "' is not supported");
  return {name};
}

}  // namespace lockstep::detail::inline libpretrained
