#include <cmath>

#include "describing/preprocessing.h"
#include "lockstep/detail/json.h"
#include "lockstep/detail/schema.h"

namespace lockstep::detail::inline libpretrained {
namespace {

struct Fit {
  std::int64_t height = 224, width = 224;
  std::int64_t shorter_side = 0;
  std::string filter = {};  ///< empty if the pictures are not resized
  bool rounds_margin = false;
};

std::int64_t side_in(const Setting& value) {
  return schema::positive().at_most(1 << 13).check(value).integer();
}

std::int64_t before_crop(std::int64_t side, const Setting& share, double usual) {
  return static_cast<std::int64_t>(
      static_cast<double>(side) /
      (share ? schema::number().at_least(0.1).at_most(1).check(share).number() : usual));
}

bool is_on(const Setting& flag, bool usual) { return flag ? flag.boolean() : usual; }

Fit fit_of_timm(const Setting& settings) {
  if (settings["crop_mode"] && settings["crop_mode"].text() != "center")
    settings["crop_mode"].reject("it is not supported");
  const Setting size = schema::list(schema::positive()).sized(3, 3).check(settings["input_size"]);
  const std::int64_t height = side_in(size.items()[1]), width = side_in(size.items()[2]);
  if (height != width) size.reject("a size that is not square is not supported");
  return {height, width, before_crop(height, settings["crop_pct"], 0.875),
          schema::choice({"bilinear", "bicubic"}).check(settings["interpolation"]).text(), true};
}

Fit fit_of_transformers(const Setting& settings, const Setting& config) {
  if (!is_on(settings["do_resize"], true)) {
    if (is_on(settings["do_center_crop"], false)) reject("a crop without resizing is not supported");
    const std::int64_t side = config["image_size"] ? side_in(config["image_size"]) : Fit().height;
    return {side, side};
  }
  const Setting size = settings["size"];
  const auto extent = [](const Setting& given, const char* axis) {
    return side_in(given.is_scalar() ? given : given["shortest_edge"] ? given["shortest_edge"] : given[axis]);
  };
  Fit fit{extent(size, "height"), extent(size, "width")};
  const std::string filter = text_or_empty(settings["resample"]),
                    family = text_or_empty(config["model_type"]);
  if (!filter.empty() && filter != "2" && filter != "3")
    settings["resample"].reject("found ", filter, ", but only 2 (bilinear) and 3 (bicubic) are supported");
  fit.filter = filter == "3" || (filter.empty() && (family == "resnet" || family == "dinov2")) ? "bicubic"
                                                                                               : "bilinear";
  if (settings["crop_pct"] || family == "resnet") {
    constexpr std::int64_t kStretchedFrom = 384;
    if (fit.height < kStretchedFrom) fit.shorter_side = before_crop(fit.height, settings["crop_pct"], 0.875);
  } else if (is_on(settings["do_center_crop"], false)) {
    if (size.is_map() && !size["shortest_edge"]) size.reject("a crop after stretching is not supported");
    fit.shorter_side = fit.height;
    fit.height = extent(settings["crop_size"], "height");
    fit.width = extent(settings["crop_size"], "width");
    if (std::max(fit.height, fit.width) > fit.shorter_side)
      size.reject("a crop that pads the picture is not supported");
  } else if (size.is_map() && size["shortest_edge"]) {
    size.reject("a shortest_edge without a crop gives each picture another size");
  }
  return fit;
}

Setting described(const Fit& fit, double scale, const Setting& mean, const Setting& deviation) {
  const auto text = [](const auto& value) { return Setting::scalar(cat(value)); };
  Setting all = Setting::map({{"height", text(fit.height)},
                              {"width", text(fit.width)},
                              {"scale", text(scale)},
                              {"mean", schema::one_or_more(schema::number()).check(mean)},
                              {"std", schema::one_or_more(schema::number().above(0)).check(deviation)}});
  if (fit.filter.empty()) return all;
  all.set("fit", Setting::map({{"shorter_side", text(fit.shorter_side)},
                               {"filter", text(fit.filter)},
                               {"margin", text(fit.rounds_margin ? "rounded" : "floored")}}));
  return all;
}

}  // namespace

Setting describe_pictures(ModelFiles& files, const Setting& config) {
  if (const Setting own = config["pretrained_cfg"])
    return located("config.json", [&] { return described(fit_of_timm(own), 1, own["mean"], own["std"]); });
  constexpr const char* kFile = "preprocessor_config.json";
  files.require(kFile);
  const Setting settings = files.settings(kFile);
  return located(kFile, [&] {
    const double scale = !is_on(settings["do_rescale"], true) ? 255
                         : settings["rescale_factor"]         ? settings["rescale_factor"].number() * 255
                                                              : 1;
    const bool normalizes = is_on(settings["do_normalize"], true);
    const auto for_each_channel = [&](const char* number) {
      return Setting::list_of(
          std::vector<std::string>(text_or_empty(config["num_channels"]) == "1" ? 1 : 3, number));
    };
    return described(fit_of_transformers(settings, config), scale,
                     normalizes ? settings["image_mean"] : for_each_channel("0"),
                     normalizes ? settings["image_std"] : for_each_channel("1"));
  });
}

}  // namespace lockstep::detail::inline libpretrained
