#include "recipes/image_survey.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <regex>
#include <unordered_set>

#include "lockstep/detail/sources.h"

namespace lockstep::detail::inline libjobs {
namespace {

struct Look {
  double side, aspect;
  double flat_share;  ///< of the pixels that equal the one before
  bool is_grey;
};

Look look_at(const std::filesystem::path& file) {
  constexpr float kFaintTint = 4.0F / 255;
  const SourcePtr source = data::images_at_own_sizes(file).front().source();
  const Column& column = source->columns().front();
  const Array image = read_rows(*source, 0, std::array<std::int64_t, 1>{0});
  const std::span<const float> values = image.values<float>();
  const auto height = static_cast<double>(column.dims[0]), width = static_cast<double>(column.dims[1]);
  Look look{std::min(height, width), width / height, 0, true};
  for (std::size_t at = 3; at < values.size(); at += 3) {
    const auto pixel = values.subspan(at, 3);
    look.flat_share += std::ranges::equal(pixel, values.subspan(at - 3, 3)) ? 1 / (height * width) : 0;
    look.is_grey = look.is_grey && std::ranges::max(pixel) - std::ranges::min(pixel) <= kFaintTint;
  }
  return look;
}

double median(std::vector<Look> looks, double Look::* figure) {
  std::ranges::sort(looks, {}, figure);
  return looks[looks.size() / 2].*figure;
}

void survey_pixels(const Source& source, ImageSurvey& survey) {
  constexpr std::int64_t kLooks = 33;
  constexpr double kFlatShareOfDrawings = 0.35;
  const std::int64_t count = std::min(source.rows(), kLooks);
  std::vector<Look> looks;
  looks.reserve(count);
  for (std::int64_t index = 0; index < count; ++index)
    looks.push_back(look_at(source.locate(0, source.rows() * index / count)));
  const double side = median(looks, &Look::side), aspect = median(looks, &Look::aspect);
  survey.height = std::llround(side * std::max(1 / aspect, 1.0));
  survey.width = std::llround(side * std::max(aspect, 1.0));
  survey.is_grey = std::ranges::all_of(looks, &Look::is_grey);
  survey.is_drawn = median(looks, &Look::flat_share) > kFlatShareOfDrawings;
}

void survey_captions(const Source& source, ImageSurvey& survey) {
  std::unordered_set<std::string> captions;
  for (std::int64_t row = 0; row < source.rows(); ++row) captions.insert(source.text(1, row));
  survey.has_captions = true;
  survey.distinct_captions = std::ssize(captions);
  const std::regex side(R"(\b(left|right))", std::regex::icase);
  survey.names_sides = std::ranges::any_of(
      captions, [&](const std::string& caption) { return std::regex_search(caption, side); });
}

}  // namespace

ImageSurvey survey_images(const std::filesystem::path& folder, data::Annotation annotation) {
  const auto open = [&](bool for_evaluation) {
    return data::image_folder(
               folder, {1, 1, 3, 0},
               {.check_pixels = false, .annotation = annotation, .for_evaluation = for_evaluation})
        .source();
  };
  const SourcePtr source = open(false);
  ImageSurvey survey{.rows = source->rows()};
  try {
    survey.has_evaluation_split = open(true)->locate(0, 0) != source->locate(0, 0);
  } catch (const InputError&) {
    survey.has_evaluation_split = false;  // such as a test folder without labels
  }
  survey_pixels(*source, survey);
  if (source->columns().size() == 1) return survey;
  const Column& notes = source->columns()[1];
  if (notes.is_text) survey_captions(*source, survey);
  survey.classes = std::ssize(notes.classes);
  survey.has_numbers = notes.is_label && notes.classes.empty();
  return survey;
}

ImageSurvey without_annotations(const ImageSurvey& survey) {
  return {survey.rows,    survey.height,   survey.width,
          survey.is_grey, survey.is_drawn, survey.has_evaluation_split};
}

}  // namespace lockstep::detail::inline libjobs
