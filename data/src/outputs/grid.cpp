#include <algorithm>
#include <array>
#include <cmath>

#include "lockstep/detail/outputs.h"
#include "lockstep/detail/text.h"
#include "outputs/lettering.h"

namespace lockstep::detail::inline libdata {
namespace {

using Colour = std::array<std::uint8_t, 3>;

constexpr Colour kBackground = {250, 250, 248};
constexpr Colour kTextColour = {40, 44, 52};
constexpr double kAspect = 1.6;  // width over height, as of a screen
constexpr std::int64_t kMaxPixels = 1 << 28;
constexpr std::int64_t kManyImages = 256;  // more than these are drawn at half the scale

std::int64_t ceil_div(std::int64_t a, std::int64_t b) { return (a + b - 1) / b; }

/// The sizes of things, in pixels. A block is a label above its images.
struct Metrics {
  Metrics(const Dims& dims, std::int64_t images_per_label)
      : dot(dims[0] > kManyImages ? 1 : 2),
        zoom(std::max<std::int64_t>(48 * dot / std::max(dims[1], dims[2]), 1)),
        cell_height(dims[1] * zoom + gap()),
        cell_width(dims[2] * zoom + gap()),
        images(images_per_label) {}

  std::int64_t gap() const { return 2 * dot; }
  std::int64_t margin() const { return 10 * dot; }
  std::int64_t font_size() const { return 6 + 5 * dot; }
  std::int64_t narrowest_label() const { return 48 * dot; }
  std::int64_t widest_label() const { return 1024 * dot; }

  std::int64_t dot;   ///< the unit of lengths
  std::int64_t zoom;  ///< the magnification of an image
  std::int64_t cell_height, cell_width;
  std::int64_t images;  ///< in a block
};

/// One way to arrange the blocks.
struct Layout {
  std::int64_t image_columns = 1, block_columns = 1;
  std::int64_t block_height = 0, block_width = 0;  ///< with the margin that follows
  std::int64_t label_height = 0, label_width = 0;
  std::int64_t height = 0, width = 0;
  double cost = HUGE_VAL;
};

Layout block_of(const Metrics& metrics, Lettering& lettering, std::span<const std::string> labels,
                std::int64_t image_columns) {
  const std::int64_t images_width = image_columns * metrics.cell_width - metrics.gap();
  Layout layout{.image_columns = image_columns,
                .label_width = std::clamp(images_width, metrics.narrowest_label(), metrics.widest_label())};
  for (const std::string& label : labels)
    layout.label_height = std::max(layout.label_height, lettering.extent(label, layout.label_width).height);
  layout.block_width = std::max(images_width, layout.label_width) + metrics.margin();
  layout.block_height = layout.label_height + ceil_div(metrics.images, image_columns) * metrics.cell_height -
                        metrics.gap() + metrics.margin();
  return layout;
}

Layout with_block_columns(Layout layout, const Metrics& metrics, std::int64_t blocks, std::int64_t columns) {
  layout.block_columns = columns;
  layout.width = metrics.margin() + columns * layout.block_width;
  layout.height = metrics.margin() + ceil_div(blocks, columns) * layout.block_height;
  const auto width = static_cast<double>(layout.width);
  const auto height = static_cast<double>(layout.height);
  layout.cost = std::abs(std::log(width / height / kAspect)) + 4 * std::log(width * height);
  return layout;
}

/// The arrangement that best combines a landscape shape with little empty space. Setting text is slow, so the
/// search tries only the longest label.
Layout choose_layout(const Metrics& metrics, Lettering& lettering, const std::vector<std::string>& labels) {
  constexpr std::int64_t kShortRow = 3;  // such as an input, an output and a target, which stay side by side
  const std::int64_t blocks = std::ssize(labels);
  const std::string& longest = *std::ranges::max_element(labels, {}, &std::string::size);
  Layout best;
  for (std::int64_t columns = std::min(metrics.images, kShortRow); columns <= metrics.images; ++columns) {
    const Layout block = block_of(metrics, lettering, {&longest, 1}, columns);
    for (std::int64_t block_columns = 1; block_columns <= blocks; ++block_columns) {
      const Layout layout = with_block_columns(block, metrics, blocks, block_columns);
      if (layout.cost < best.cost) best = layout;
    }
  }
  return with_block_columns(block_of(metrics, lettering, labels, best.image_columns), metrics, blocks,
                            best.block_columns);
}

class Canvas {
 public:
  Canvas(std::int64_t height, std::int64_t width) : image_(DType::uint8, {height, width, 3}) {
    fill(0, 0, height, width, kBackground);
  }

  void draw_ink(std::int64_t bottom, std::int64_t left, const Array& ink) {
    const Dims& dims = ink.dims();
    for (std::int64_t at = 0; const int amount : ink.values<std::uint8_t>()) {
      Colour colour{};
      std::ranges::transform(kBackground, kTextColour, colour.begin(),
                             [&](int paper, int text) { return paper + (text - paper) * amount / 255; });
      fill(bottom - dims[0] + at / dims[1], left + at % dims[1], 1, 1, colour);
      ++at;
    }
  }

  void draw_image(std::int64_t top, std::int64_t left, const Array& images, std::int64_t index,
                  std::int64_t zoom) {
    const Dims& dims = images.dims();
    const std::uint8_t* pixel = &images.values<std::uint8_t>()[index * (images.size() / dims[0])];
    for (std::int64_t row = 0; row < dims[1]; ++row) {
      for (std::int64_t column = 0; column < dims[2]; ++column, pixel += dims[3]) {
        const Colour colour =
            dims[3] == 1 ? Colour{*pixel, *pixel, *pixel} : Colour{pixel[0], pixel[1], pixel[2]};
        fill(top + row * zoom, left + column * zoom, zoom, zoom, colour);
      }
    }
  }

  Array finish() && { return std::move(image_); }

 private:
  void fill(std::int64_t top, std::int64_t left, std::int64_t height, std::int64_t width, Colour colour) {
    const auto levels = image_.values<std::uint8_t>();
    for (std::int64_t row = top; row < top + height; ++row) {
      std::uint8_t* to = &levels[(row * image_.dims()[1] + left) * 3];
      for (std::int64_t column = 0; column < width; ++column) to = std::ranges::copy(colour, to).out;
    }
  }

  Array image_;
};

void require_room(std::int64_t images, std::int64_t pixels) {
  if (pixels <= kMaxPixels) return;
  reject("a grid of ", images, " pictures would have at least ", pixels, " pixels, expected at most ",
         kMaxPixels, "; write them to a folder");
}

}  // namespace

void check_grid_size(const Dims& images) {
  const Metrics metrics(images, 1);
  require_room(images[0], images[0] * metrics.cell_height * metrics.cell_width);
}

Array labelled_grid(const Array& images, const std::vector<std::string>& labels,
                    std::int64_t images_per_label) {
  const Dims& dims = images.dims();
  if (images.dtype() != DType::uint8 || dims.size() != 4 || (dims[3] != 1 && dims[3] != 3) ||
      images.size() == 0) {
    reject("found ", images.dtype(), ' ', dims, ", expected pictures: uint8 [N, height, width, 1 or 3]");
  }
  if (images_per_label < 1 || dims[0] % images_per_label != 0 ||
      dims[0] / images_per_label != std::ssize(labels)) {
    reject("found ", counted(dims[0], "picture"), ", expected ", images_per_label, " for each of ",
           counted(std::ssize(labels), "label"));
  }
  const Metrics metrics(dims, images_per_label);
  Lettering lettering(metrics.font_size());
  const Layout layout = choose_layout(metrics, lettering, labels);
  require_room(dims[0], layout.height * layout.width);

  Canvas canvas(layout.height, layout.width);
  for (std::int64_t block = 0; block < std::ssize(labels); ++block) {
    const std::int64_t left = metrics.margin() + block % layout.block_columns * layout.block_width;
    const std::int64_t top =
        metrics.margin() + block / layout.block_columns * layout.block_height + layout.label_height;
    canvas.draw_ink(top, left, lettering.ink(labels[block], layout.label_width));
    for (std::int64_t image = 0; image < images_per_label; ++image) {
      canvas.draw_image(top + image / layout.image_columns * metrics.cell_height,
                        left + image % layout.image_columns * metrics.cell_width, images,
                        block * images_per_label + image, metrics.zoom);
    }
  }
  return std::move(canvas).finish();
}

}  // namespace lockstep::detail::inline libdata
