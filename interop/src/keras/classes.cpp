#include "keras/classes.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "keras/json.h"

namespace lockstep::detail::inline libinterop::keras {
namespace {

/// A Keras class and the config keys that it has in every release. One that renamed a key is listed twice.
struct Class {
  std::string_view name, keys;
};

constexpr std::string_view kConvolution = "filters kernel_size strides padding use_bias kernel_initializer";
constexpr std::string_view kPooling = "pool_size strides padding";
constexpr std::string_view kRecurrent = "units activation return_sequences recurrent_initializer";

constexpr std::array kClasses = {
    Class{"Activation", "activation"},
    Class{"Add", ""},
    Class{"Attention", "use_scale"},
    Class{"Average", ""},
    Class{"AveragePooling1D", kPooling},
    Class{"AveragePooling2D", kPooling},
    Class{"AveragePooling3D", kPooling},
    Class{"BatchNormalization", "axis momentum epsilon center scale moving_mean_initializer"},
    Class{"Bidirectional", "layer merge_mode"},
    Class{"CategoryEncoding", "num_tokens output_mode sparse"},
    Class{"CenterCrop", "height width"},
    Class{"Concatenate", "axis"},
    Class{"Conv1D", kConvolution},
    Class{"Conv1DTranspose", kConvolution},
    Class{"Conv2D", kConvolution},
    Class{"Conv2DTranspose", kConvolution},
    Class{"Conv3D", kConvolution},
    Class{"Cropping1D", "cropping"},
    Class{"Cropping2D", "cropping data_format"},
    Class{"Dense", "units activation use_bias kernel_initializer bias_initializer"},
    Class{"DepthwiseConv2D", "kernel_size strides padding depthwise_initializer"},
    Class{"Dot", "axes normalize"},
    Class{"Dropout", "rate"},
    Class{"ELU", "alpha"},
    Class{"EinsumDense", "equation output_shape bias_axes"},
    Class{"Embedding", "input_dim output_dim mask_zero embeddings_initializer"},
    Class{"Flatten", ""},
    Class{"GRU", kRecurrent},
    Class{"GaussianNoise", "stddev"},
    Class{"GlobalAveragePooling1D", ""},
    Class{"GlobalAveragePooling2D", "data_format"},
    Class{"GlobalAveragePooling3D", "data_format"},
    Class{"GlobalMaxPooling1D", ""},
    Class{"GlobalMaxPooling2D", "data_format"},
    Class{"GlobalMaxPooling3D", "data_format"},
    Class{"GroupNormalization", "groups axis epsilon center scale gamma_initializer"},
    Class{"Identity", ""},
    Class{"IntegerLookup", "num_oov_indices oov_token output_mode"},
    Class{"LSTM", kRecurrent},
    Class{"LayerNormalization", "axis epsilon center scale gamma_initializer"},
    Class{"LeakyReLU", "alpha"},
    Class{"LeakyReLU", "negative_slope"},
    Class{"Masking", "mask_value"},
    Class{"MaxPooling1D", kPooling},
    Class{"MaxPooling2D", kPooling},
    Class{"MaxPooling3D", kPooling},
    Class{"Maximum", ""},
    Class{"Minimum", ""},
    Class{"MultiHeadAttention", "num_heads key_dim value_dim use_bias kernel_initializer"},
    Class{"Multiply", ""},
    Class{"Normalization", "axis"},
    Class{"PReLU", "alpha_initializer shared_axes"},
    Class{"Permute", "dims"},
    Class{"RandomBrightness", "factor value_range"},
    Class{"RandomContrast", "factor"},
    Class{"RandomCrop", "height width seed"},
    Class{"RandomFlip", "mode"},
    Class{"RandomRotation", "factor fill_mode"},
    Class{"RandomTranslation", "height_factor fill_mode"},
    Class{"RandomZoom", "height_factor fill_mode"},
    Class{"ReLU", "max_value"},
    Class{"RepeatVector", "n"},
    Class{"Rescaling", "scale offset"},
    Class{"Reshape", "target_shape"},
    Class{"Resizing", "height width interpolation"},
    Class{"SeparableConv2D", "filters kernel_size strides padding pointwise_initializer"},
    Class{"SimpleRNN", kRecurrent},
    Class{"Softmax", "axis"},
    Class{"SpatialDropout1D", "rate"},
    Class{"SpatialDropout2D", "rate"},
    Class{"StringLookup", "num_oov_indices oov_token output_mode"},
    Class{"Subtract", ""},
    Class{"TextVectorization", "standardize split output_mode"},
    Class{"ThresholdedReLU", "theta"},
    Class{"TimeDistributed", "layer"},
    Class{"UnitNormalization", "axis"},
    Class{"UpSampling1D", "size"},
    Class{"UpSampling2D", "size data_format"},
    Class{"ZeroPadding1D", "padding"},
    Class{"ZeroPadding2D", "padding data_format"},
};

bool has_keys(const Setting& config, std::string_view keys) {
  return std::ranges::all_of(std::views::split(keys, ' '), [&](const auto& key) {
    return std::ranges::count(config.entries(), std::string_view(key.begin(), key.end()),
                              &Setting::Entry::first) > 0;
  });
}

}  // namespace

bool is_in_package(std::string_view module, std::string_view package) {
  return module == package || module.starts_with(cat(package, '.'));
}

bool is_custom(const Setting& object) {
  const std::string module = text_or_empty(object["module"]);
  return module.empty() ? static_cast<bool>(object["registered_name"])
                        : !is_in_package(module, "keras") && !is_in_package(module, "tf_keras");
}

// An .h5 file has no modules, so there a class is known by its exact name and the keys of its config.
bool is_built_in(const Setting& layer) {
  if (is_custom(layer)) return false;
  const std::string name = class_of(layer);
  const bool has_module = static_cast<bool>(layer["module"]);
  if (name == "LayerScale") return has_module;  // a part of keras.applications
  return std::ranges::any_of(kClasses, [&](const Class& known) {
    return known.name == name && (has_module || has_keys(layer["config"], known.keys));
  });
}

}  // namespace lockstep::detail::inline libinterop::keras
