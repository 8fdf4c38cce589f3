#include <tiffio.h>

#include <algorithm>
#include <array>
#include <cstdarg>
#include <cstdio>
#include <memory>

#include "images/codecs.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libdata {
namespace {

/// The first page of a TIFF file in memory.
class TiffPage {
 public:
  explicit TiffPage(std::string_view bytes) : bytes_(bytes) {
    const std::unique_ptr<TIFFOpenOptions, decltype(&TIFFOpenOptionsFree)> options(TIFFOpenOptionsAlloc(),
                                                                                   TIFFOpenOptionsFree);
    TIFFOpenOptionsSetMaxSingleMemAlloc(options.get(), kMaxPixels * sizeof(Image::Pixel));
    TIFFOpenOptionsSetErrorHandlerExtR(options.get(), on_error, this);
    TIFFOpenOptionsSetWarningHandlerExtR(
        options.get(), [](TIFF*, void*, const char*, const char*, va_list) { return 1; }, nullptr);
    tiff_.reset(TIFFClientOpenExt(
        "TIFF", "r", this, on_read, on_read, on_seek, [](thandle_t) { return 0; },
        [](thandle_t self) { return toff_t{static_cast<TiffPage*>(self)->bytes_.size()}; }, on_map,
        [](thandle_t, void*, toff_t) {}, options.get()));
    check(tiff_ != nullptr);
  }

  template <class Value = std::uint16_t>
  Value field(std::uint32_t tag) const {
    Value value = 0;
    TIFFGetFieldDefaulted(tiff_.get(), tag, &value);
    return value;
  }

  /// A further band may also be infrared, which libtiff would take for alpha.
  bool has_alpha() const {
    std::uint16_t count = 0;
    const std::uint16_t* kinds = nullptr;
    TIFFGetFieldDefaulted(tiff_.get(), TIFFTAG_EXTRASAMPLES, &count, &kinds);
    return count == 1 && kinds[0] != EXTRASAMPLE_UNSPECIFIED;
  }

  /// libtiff's general reader keeps 8 bits, which would leave a microscope's 12 only 16 levels.
  bool has_plain_16_bit_rows() const {
    const int samples = field(TIFFTAG_SAMPLESPERPIXEL), kind = field(TIFFTAG_PHOTOMETRIC);
    return field(TIFFTAG_BITSPERSAMPLE) == 16 && TIFFIsTiled(tiff_.get()) == 0 &&
           ((samples == 1 && kind == PHOTOMETRIC_MINISBLACK) ||
            (samples == 3 && kind == PHOTOMETRIC_RGB && field(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_CONTIG));
  }

  void read_16_bit_rows(Image& image) const {
    const std::int64_t samples = field(TIFFTAG_SAMPLESPERPIXEL), to_next_colour = samples / 3;
    std::vector<std::uint16_t> line(image.size.width * samples);
    for (std::uint32_t row = 0; row < image.size.height; ++row) {
      check(TIFFReadScanline(tiff_.get(), line.data(), row, 0) == 1);
      for (auto level = line.begin(); level != line.end(); level += samples)
        image.pixels.push_back({level[0], level[to_next_colour], level[2 * to_next_colour], 0xFFFF});
    }
  }

  /// libtiff multiplies the colours by alpha, so adding the rest of white lays them over it.
  void read_any(Image& image) const {
    std::vector<std::uint32_t> raster(image.size.height * image.size.width);
    check(TIFFReadRGBAImageOriented(tiff_.get(), image.size.width, image.size.height, raster.data(),
                                    field(TIFFTAG_ORIENTATION), 1) == 1);
    for (const std::uint32_t pixel : raster) {
      const auto over_white = [&](std::uint32_t level) {
        return to_16_bit(std::min(level + 255 - TIFFGetA(pixel), 255U));
      };
      image.pixels.push_back(
          {over_white(TIFFGetR(pixel)), over_white(TIFFGetG(pixel)), over_white(TIFFGetB(pixel)), 0xFFFF});
    }
  }

 private:
  void check(bool has_succeeded) const {
    if (!has_succeeded)
      reject("the file is damaged, or a kind of TIFF that cannot be read: ", std::string_view(fault_.data()));
  }

  static int on_error(TIFF* /*tiff*/, void* self, const char* /*module*/, const char* format,
                      va_list arguments) {
    auto& fault = static_cast<TiffPage*>(self)->fault_;
    std::vsnprintf(fault.data(), fault.size(), format, arguments);
    return 1;
  }

  static tmsize_t on_read(thandle_t handle, void* into, tmsize_t count) {
    TiffPage& self = *static_cast<TiffPage*>(handle);
    const std::size_t copied =
        self.bytes_.copy(static_cast<char*>(into), count, std::min<toff_t>(self.offset_, self.bytes_.size()));
    self.offset_ += copied;
    return static_cast<tmsize_t>(copied);
  }

  /// Without this, libtiff refuses small uncompressed tiles. It does not write to the bytes.
  static int on_map(thandle_t handle, void** start, toff_t* size) {
    const std::string_view bytes = static_cast<TiffPage*>(handle)->bytes_;
    *start = const_cast<char*>(bytes.data());
    *size = bytes.size();
    return 1;
  }

  static toff_t on_seek(thandle_t handle, toff_t offset, int from) {
    TiffPage& self = *static_cast<TiffPage*>(handle);
    return self.offset_ = offset + (from == SEEK_CUR   ? self.offset_
                                    : from == SEEK_END ? self.bytes_.size()
                                                       : 0);
  }

  std::string_view bytes_;
  toff_t offset_ = 0;
  std::array<char, 256> fault_{};
  std::unique_ptr<TIFF, decltype(&TIFFClose)> tiff_{nullptr, TIFFClose};
};

}  // namespace

Decoded decode_tiff(std::string_view bytes) {
  const TiffPage page(bytes);
  Image image{.size = {page.field<std::uint32_t>(TIFFTAG_IMAGELENGTH),
                       page.field<std::uint32_t>(TIFFTAG_IMAGEWIDTH)}};
  check_size(image.size);
  if (page.field(TIFFTAG_SAMPLEFORMAT) != SAMPLEFORMAT_UINT || page.field(TIFFTAG_BITSPERSAMPLE) > 16)
    reject(
        "found a TIFF of signed, real or 32-bit numbers, which have no white; save the values as a .npy "
        "file");
  const int kind = page.field(TIFFTAG_PHOTOMETRIC), samples = page.field(TIFFTAG_SAMPLESPERPIXEL);
  const int colours = kind == PHOTOMETRIC_SEPARATED                             ? 4
                      : kind == PHOTOMETRIC_RGB || kind > PHOTOMETRIC_SEPARATED ? 3
                                                                                : 1;
  // libtiff applies alpha to RGB alone.
  if (samples > colours && !(kind == PHOTOMETRIC_RGB && samples == 4 && page.has_alpha()))
    reject("found a TIFF of ", samples,
           " bands, expected grey, colour, or RGB with a declared alpha; convert it to PNG, or save the "
           "values as a .npy file");
  image.pixels.reserve(image.size.height * image.size.width);
  if (page.has_plain_16_bit_rows()) {
    page.read_16_bit_rows(image);
  } else {
    page.read_any(image);
  }
  return {std::move(image), page.field(TIFFTAG_ORIENTATION)};
}

}  // namespace lockstep::detail::inline libdata
