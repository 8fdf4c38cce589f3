// The networks that Lockstep builds itself, around the weights of timm or Transformers.
#pragma once

#include "lockstep/error.h"
#include "networks/modules.h"

namespace lockstep::detail::inline libpretrained {

// The names under which a network offers its last results.
inline constexpr const char* kFeatureMap = "feature_map";
inline constexpr const char* kTokens = "tokens";
inline constexpr const char* kFeatures = "features";  ///< a text network leaves these to its `pooling`
inline constexpr const char* kLogits = "logits";

struct Architecture {
  const char* name;
  /// `input` is normalised pictures, or token ids with their mask.
  void (*build)(Modules& modules, const Setting& config, const Masked& input);
  const char* unpooled;  ///< the result that the features are pooled from
  bool takes_text = false;
  bool has_fixed_size = false;  ///< of its pictures
};

struct UnknownArchitecture : InputError {
  using InputError::InputError;
};

/// `config` is the model's config.json. Throws UnknownArchitecture for a network or a variant that we lack.
const Architecture& architecture_for(const Setting& config);
const Architecture& architecture_named(const std::string& name);
/// The names of up to four maps, spread over a network's depth. Empty if we know none.
std::vector<std::string> stages_of(const std::string& architecture, const Setting& config);

void timm_resnet(Modules& modules, const Setting& config, const Masked& input);
void microsoft_resnet(Modules& modules, const Setting& config, const Masked& input);
std::int64_t timm_vit_blocks(const Setting& config);
void timm_vit(Modules& modules, const Setting& config, const Masked& input);
void google_vit(Modules& modules, const Setting& config, const Masked& input);
void dinov2(Modules& modules, const Setting& config, const Masked& input);
void fid_inception(Modules& modules, const Setting& config, const Masked& input);
void bert(Modules& modules, const Setting& config, const Masked& input);
void distilbert(Modules& modules, const Setting& config, const Masked& input);
void mpnet(Modules& modules, const Setting& config, const Masked& input);

/// Whether the config names a class with a head that ends so, as in "ForImageClassification".
bool has_head(const Setting& config, std::string_view ending);
double number_in(const Setting& config, const char* key, double usual);
Activation activation_in(const Setting& config, const char* key, const char* usual);

}  // namespace lockstep::detail::inline libpretrained
