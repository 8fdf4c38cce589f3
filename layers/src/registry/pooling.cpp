#include "lockstep/layers/pooling.h"

#include "registry/layer_types.h"

namespace lockstep::detail::inline liblayers {
namespace {

template <class Size>
LayerType pooling(const char* name, Tensor (*pool)(const Tensor&, const layers::PoolingOptions<Size>&)) {
  constexpr std::size_t kAxes = std::is_integral_v<Size> ? 1 : std::is_same_v<Size, Size2d> ? 2 : 3;
  return {{name,
           {schema::defaulted("pool_size", sizes(kAxes), "2", "The window's size."),
            schema::optional("strides", sizes(kAxes), "The window's steps. The default is its size."),
            schema::defaulted("padding", schema::choice({"valid", "same"}), "valid", "As in Keras.")}},
          [pool](const LayerCall& call) {
            layers::PoolingOptions<Size> options{.pool_size = window_size<Size>(call["pool_size"]),
                                                 .padding = padding_of(call["padding"])};
            if (call["strides"]) options.strides = window_size<Size>(call["strides"]);
            return LayerCall::without_mask(call.apply([&](const Tensor& x) { return pool(x, options); }));
          }};
}

LayerType global_pooling(const char* name, std::int64_t axes,
                         Tensor (*pool)(const Tensor&, const layers::GlobalPoolingOptions&)) {
  return {{name, {switch_field("keepdims", false, "Whether the pooled axes stay, with a size of 1.")}},
          [=](const LayerCall& call) {
            return LayerCall::without_mask(call.apply([&](const Tensor& x) {
              require_rank(
                  x, axes + 2,
                  cat("[batch, ", std::array{"time", "height, width", "depth, height, width"}[axes - 1],
                      ", channels]"));
              const bool uses_mask = axes == 1 && pool == layers::global_average_pooling;
              return pool(x, {call["keepdims"].boolean(), uses_mask ? call.mask() : Tensor()});
            }));
          }};
}

}  // namespace

LayerTypes pooling_layers() {
  return {
      pooling("max_pooling1d", layers::max_pooling1d),
      pooling("max_pooling2d", layers::max_pooling2d),
      pooling("max_pooling3d", layers::max_pooling3d),
      pooling("average_pooling1d", layers::average_pooling1d),
      pooling("average_pooling2d", layers::average_pooling2d),
      pooling("average_pooling3d", layers::average_pooling3d),
      global_pooling("global_max_pooling1d", 1, layers::global_max_pooling),
      global_pooling("global_max_pooling2d", 2, layers::global_max_pooling),
      global_pooling("global_max_pooling3d", 3, layers::global_max_pooling),
      global_pooling("global_average_pooling1d", 1, layers::global_average_pooling),
      global_pooling("global_average_pooling2d", 2, layers::global_average_pooling),
      global_pooling("global_average_pooling3d", 3, layers::global_average_pooling),
  };
}

}  // namespace lockstep::detail::inline liblayers
