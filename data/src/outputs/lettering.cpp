#include "outputs/lettering.h"

#include <pango/pangocairo.h>

#include <algorithm>
#include <mutex>

#include "lockstep/detail/bundled_files.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libdata {
namespace {

template <class T, auto Release>
using Owned = std::unique_ptr<T, decltype([](T* handle) { Release(handle); })>;

/// One paragraph, of no more than the lines can show.
std::string one_paragraph(std::string_view text) {
  constexpr std::size_t kMostBytes = 4096;
  const Owned<char, g_free> valid(g_utf8_make_valid(std::string(text.substr(0, kMostBytes)).c_str(), -1));
  std::string paragraph = valid.get();
  std::ranges::replace_if(paragraph, [](unsigned char byte) { return byte < ' '; }, ' ');
  return paragraph;
}

PangoFontMap* font_map() {
  static std::once_flag once;
  std::call_once(once, point_to_bundled, reinterpret_cast<void*>(&pango_layout_new), "fonts/fonts.conf",
                 "FONTCONFIG_FILE");
  return pango_cairo_font_map_get_default();
}

}  // namespace

struct Lettering::State {
  Owned<PangoContext, g_object_unref> context{pango_font_map_create_context(font_map())};
  Owned<PangoLayout, g_object_unref> layout{pango_layout_new(context.get())};
};

Lettering::Lettering(std::int64_t size) : state_(std::make_unique<State>()) {
  const Owned<PangoFontDescription, pango_font_description_free> font(
      pango_font_description_from_string(cat("DejaVu Sans, sans-serif ", size, "px").c_str()));
  PangoLayout* layout = state_->layout.get();
  pango_layout_set_font_description(layout, font.get());
  pango_layout_set_wrap(layout, PANGO_WRAP_WORD_CHAR);
  pango_layout_set_ellipsize(layout, PANGO_ELLIPSIZE_END);
  pango_layout_set_height(layout, -kMaxLines);
}

Lettering::~Lettering() = default;

Lettering::Extent Lettering::extent(std::string_view text, std::int64_t width) {
  if (text.empty()) return {};
  PangoLayout* layout = state_->layout.get();
  pango_layout_set_width(layout, static_cast<int>(width) * PANGO_SCALE);
  pango_layout_set_text(layout, one_paragraph(text).c_str(), -1);
  int columns = 0, rows = 0;
  pango_layout_get_pixel_size(layout, &columns, &rows);
  return {rows, columns};
}

Array Lettering::ink(std::string_view text, std::int64_t width) {
  const std::int64_t height = extent(text, width).height;
  Array result(DType::uint8, {height, width});
  if (height == 0) return result;
  const Owned<cairo_surface_t, cairo_surface_destroy> surface(
      cairo_image_surface_create(CAIRO_FORMAT_A8, static_cast<int>(width), static_cast<int>(height)));
  const Owned<cairo_t, cairo_destroy> pen(cairo_create(surface.get()));
  pango_cairo_show_layout(pen.get(), state_->layout.get());
  cairo_surface_flush(surface.get());
  if (const cairo_status_t status = cairo_status(pen.get()); status != CAIRO_STATUS_SUCCESS)
    fail("cannot draw a label: ", cairo_status_to_string(status));
  const std::int64_t stride = cairo_image_surface_get_stride(surface.get());
  for (std::int64_t row = 0; row < height; ++row)
    std::copy_n(cairo_image_surface_get_data(surface.get()) + row * stride, width,
                &result.values<std::uint8_t>()[row * width]);
  return result;
}

}  // namespace lockstep::detail::inline libdata
