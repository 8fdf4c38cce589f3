#include "lockstep/layers/reshaping.h"

#include "registry/layer_types.h"

namespace lockstep::detail::inline liblayers {
namespace {

using schema::defaulted;
using schema::required;

LayerType rearranging(schema::Variant schema,
                      std::function<Tensor(const LayerCall&, const Tensor&)> function) {
  return {
      std::move(schema), [function = std::move(function)](const LayerCall& call) {
        return LayerCall::without_mask(call.rearrange([&](const Tensor& x) { return function(call, x); }));
      }};
}

/// A number for both ends of every axis. Or two entries, each a number or a pair: for a sequence they are its
/// ends, and for an image its axes.
Schema margins_schema(std::size_t axes) {
  const Schema amount = schema::integer().at_least(0).at_most(1 << 20);
  const Schema ends = schema::either({amount, schema::list(amount).sized(2, 2)});
  return axes == 1 ? ends : schema::either({amount, schema::list(ends).sized(2, 2)});
}

std::vector<layers::Margin> margins(const Setting& setting, std::size_t axes) {
  std::vector<layers::Margin> all;
  for (std::size_t axis = 0; axis < axes; ++axis) {
    const Dims ends = (axes > 1 && setting.is_list() ? setting.items()[axis] : setting).integers();
    all.push_back({ends.front(), ends.back()});
  }
  return all;
}

void add_spatial_layers(LayerTypes& types, std::size_t axes) {
  const std::string suffix = cat(axes, 'd');
  types.push_back(rearranging(
      {"zero_padding" + suffix, {defaulted("padding", margins_schema(axes), "1", "The zeros at each end.")}},
      [axes](const LayerCall& call, const Tensor& x) {
        return layers::zero_padding(x, margins(call["padding"], axes));
      }));
  const std::vector<std::string> borders = {"zeros", "edge", "reflect", "symmetric", "wrap"};
  types.push_back(rearranging({"padding" + suffix,
                               {defaulted("padding", margins_schema(axes), "1", "The cells at each end."),
                                required("border", schema::choice(borders), "What they hold, as in NumPy.")}},
                              [axes, borders](const LayerCall& call, const Tensor& x) {
                                return layers::padding(x, margins(call["padding"], axes),
                                                       enum_of<Border>(call["border"], borders));
                              }));
  types.push_back(rearranging(
      {"cropping" + suffix,
       {defaulted("cropping", margins_schema(axes), axes == 1 ? "1" : "0", "What goes from each end.")}},
      [axes](const LayerCall& call, const Tensor& x) {
        return layers::cropping(x, margins(call["cropping"], axes));
      }));
  types.push_back(rearranging({"up_sampling" + suffix,
                               {defaulted("size", sizes(axes), "2", "The factor."),
                                defaulted("interpolation", schema::choice({"nearest", "bilinear"}), "nearest",
                                          "Bilinear takes pixels to be at their centres.")}},
                              [axes](const LayerCall& call, const Tensor& x) {
                                return layers::up_sampling(cast(x, call.scope.float_type()),
                                                           sizes(call["size"], axes),
                                                           interpolation_of(call["interpolation"]));
                              }));
}

}  // namespace

LayerTypes reshaping_layers() {
  LayerTypes types = {
      rearranging({"flatten", {}},
                  [](const LayerCall& /*call*/, const Tensor& x) { return layers::flatten(x); }),
      rearranging({"reshape",
                   {required("target_shape", schema::list(schema::integer().at_least(-1)),
                             "Without the batch; one size may be -1.")}},
                  [](const LayerCall& call, const Tensor& x) {
                    return layers::reshape_examples(x, call["target_shape"].integers());
                  }),
      rearranging(
          {"permute",
           {required("dims", schema::list(positive()), "The order of the axes after the batch's, from 1.")}},
          [](const LayerCall& call, const Tensor& x) { return layers::permute(x, call["dims"].integers()); }),
      rearranging({"repeat_vector", {required("n", positive(), "The number of copies.")}},
                  [](const LayerCall& call, const Tensor& x) {
                    return layers::repeat_vector(x, call["n"].integer());
                  }),
      rearranging(
          {"pixel_shuffle", {required("factor", positive(), "How many times the height and width grow.")}},
          [](const LayerCall& call, const Tensor& x) { return pixel_shuffle(x, call["factor"].integer()); }),
      rearranging({"pixel_unshuffle",
                   {required("factor", positive(), "How many times the height and width shrink.")}},
                  [](const LayerCall& call, const Tensor& x) {
                    return pixel_unshuffle(x, call["factor"].integer());
                  }),
  };
  add_spatial_layers(types, 1);
  add_spatial_layers(types, 2);
  return types;
}

}  // namespace lockstep::detail::inline liblayers
