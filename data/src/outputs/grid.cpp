#include <algorithm>
#include <array>
#include <cmath>

#include "lockstep/detail/outputs.h"
#include "lockstep/detail/text.h"
#include "lockstep/detail/unicode.h"
#include "outputs/font.h"

namespace lockstep::detail::inline libdata {
namespace {

using Colour = std::array<std::uint8_t, 3>;
using Lines = std::vector<std::u32string>;

constexpr Colour kBackground = {250, 250, 248};
constexpr Colour kTextColour = {40, 44, 52};
constexpr double kAspect = 1.6;  // width over height, as of a screen
constexpr std::int64_t kMaxPixels = 1 << 28;
constexpr std::size_t kMinCharacters = 8;  // on a line of a label
constexpr std::size_t kMaxLines = 6;
constexpr std::int64_t kManyImages = 256;  // more than these are drawn at half the scale

std::int64_t ceil_div(std::int64_t a, std::int64_t b) { return (a + b - 1) / b; }

/// Breaks at spaces where it can, and ends with dots where the text is too long to show.
Lines wrap(std::string_view label, std::size_t width) {
  std::u32string text = decode_utf8(label);
  std::ranges::replace_if(text, [](char32_t code) { return code < ' '; }, U' ');
  Lines lines;
  for (std::size_t at = text.find_first_not_of(' '); at < text.size(); at = text.find_first_not_of(' ', at)) {
    if (lines.size() == kMaxLines) {
      lines.back() = lines.back().substr(0, width - 3) + U"...";
      break;
    }
    std::size_t end = at + width;
    if (const std::size_t space = text.rfind(' ', end); end < text.size() && space <= end && space > at)
      end = space;
    lines.push_back(text.substr(at, end - at));
    at = end;
  }
  return lines;
}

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
  std::int64_t advance() const { return (kGlyphWidth + 1) * dot; }
  std::int64_t line_height() const { return (kGlyphHeight + 2) * dot; }

  std::int64_t dot;   ///< pixels per dot of the font
  std::int64_t zoom;  ///< the magnification of an image
  std::int64_t cell_height, cell_width;
  std::int64_t images;  ///< in a block
};

/// One way to arrange the blocks.
struct Layout {
  std::int64_t image_columns = 1, block_columns = 1;
  std::int64_t block_height = 0, block_width = 0;  ///< with the margin that follows
  std::int64_t label_height = 0;
  std::size_t characters = 0;
  std::int64_t height = 0, width = 0;
  double cost = HUGE_VAL;
};

Layout block_of(const Metrics& metrics, const std::vector<std::string>& labels, std::int64_t image_columns) {
  Layout layout = {.image_columns = image_columns};
  const std::int64_t images_width = image_columns * metrics.cell_width - metrics.gap();
  layout.characters = std::max<std::size_t>((images_width + metrics.dot) / metrics.advance(), kMinCharacters);
  for (const std::string& label : labels) {
    const std::int64_t lines = std::ssize(wrap(label, layout.characters));
    layout.label_height = std::max(layout.label_height, lines * metrics.line_height());
  }
  const auto label_width = static_cast<std::int64_t>(layout.characters) * metrics.advance() - metrics.dot;
  layout.block_width = std::max(images_width, label_width) + metrics.margin();
  layout.block_height = layout.label_height + ceil_div(metrics.images, image_columns) * metrics.cell_height -
                        metrics.gap() + metrics.margin();
  return layout;
}

/// The arrangement that best combines a landscape shape with little empty space.
Layout choose_layout(const Metrics& metrics, const std::vector<std::string>& labels) {
  const std::int64_t blocks = std::ssize(labels);
  Layout best;
  for (std::int64_t image_columns = 1; image_columns <= metrics.images; ++image_columns) {
    Layout layout = block_of(metrics, labels, image_columns);
    for (layout.block_columns = 1; layout.block_columns <= blocks; ++layout.block_columns) {
      layout.width = metrics.margin() + layout.block_columns * layout.block_width;
      layout.height = metrics.margin() + ceil_div(blocks, layout.block_columns) * layout.block_height;
      const auto width = static_cast<double>(layout.width);
      const auto height = static_cast<double>(layout.height);
      layout.cost = std::abs(std::log(width / height / kAspect)) + 4 * std::log(width * height);
      if (layout.cost < best.cost) best = layout;
    }
  }
  return best;
}

class Canvas {
 public:
  Canvas(std::int64_t height, std::int64_t width) : image_(DType::uint8, {height, width, 3}) {
    fill(0, 0, height, width, kBackground);
  }

  void draw_line(std::int64_t top, std::int64_t left, const std::u32string& line, const Metrics& metrics) {
    const std::int64_t dot = metrics.dot;
    for (const char32_t character : line) {
      for (int row = 0; row < kGlyphHeight; ++row) {
        for (int column = 0; column < kGlyphWidth; ++column) {
          if (glyph_dot(character, row, column))
            fill(top + row * dot, left + column * dot, dot, dot, kTextColour);
        }
      }
      left += metrics.advance();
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
  const Layout layout = choose_layout(metrics, labels);
  require_room(dims[0], layout.height * layout.width);

  Canvas canvas(layout.height, layout.width);
  for (std::int64_t block = 0; block < std::ssize(labels); ++block) {
    const std::int64_t left = metrics.margin() + block % layout.block_columns * layout.block_width;
    const std::int64_t top =
        metrics.margin() + block / layout.block_columns * layout.block_height + layout.label_height;
    const Lines lines = wrap(labels[block], layout.characters);
    for (std::int64_t line = 0; line < std::ssize(lines); ++line) {
      canvas.draw_line(top - (std::ssize(lines) - line) * metrics.line_height(), left, lines[line], metrics);
    }
    for (std::int64_t image = 0; image < images_per_label; ++image) {
      canvas.draw_image(top + image / layout.image_columns * metrics.cell_height,
                        left + image % layout.image_columns * metrics.cell_width, images,
                        block * images_per_label + image, metrics.zoom);
    }
  }
  return std::move(canvas).finish();
}

}  // namespace lockstep::detail::inline libdata
