#include <png.h>

#include <algorithm>
#include <array>
#include <csetjmp>
#include <cstdio>
#include <new>

#include "arrays/encoding.h"
#include "images/codecs.h"
#include "lockstep/detail/files.h"
#include "lockstep/detail/outputs.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libdata {
namespace {

/// The signature, then the first chunk's length, name, width and height.
constexpr std::size_t kHeadBytes = 24;

ImageSize declared_size(std::string_view bytes) {
  if (bytes.size() < kHeadBytes) reject("the file is truncated: it ends inside the PNG header");
  if (bytes.substr(12, 4) != "IHDR") reject("the file is damaged: expected IHDR as its first chunk");
  return {.height = read_unsigned(bytes.substr(20, 4), std::endian::big),
          .width = read_unsigned(bytes.substr(16, 4), std::endian::big)};
}

/// libpng reports a fault by longjmp, so nothing with a destructor lives in the frames that it skips.
class PngDecoder {
 public:
  explicit PngDecoder(std::string_view bytes)
      : unread_(bytes),
        png_(png_create_read_struct(PNG_LIBPNG_VER_STRING, this, on_error, on_warning)),
        info_(png_create_info_struct(png_)) {
    if (info_ != nullptr) return;
    png_destroy_read_struct(&png_, nullptr, nullptr);
    throw std::bad_alloc();
  }
  PngDecoder(const PngDecoder&) = delete;
  PngDecoder& operator=(const PngDecoder&) = delete;
  ~PngDecoder() { png_destroy_read_struct(&png_, &info_, nullptr); }

  /// Fills an image of the declared size.
  void decode(Image& image) {
    // NOLINTNEXTLINE(modernize-avoid-setjmp-longjmp): libpng has no other way to fail.
    if (setjmp(png_jmpbuf(png_)) != 0) reject(fault_.data());
    read_pixels(image);
  }

  std::string exif() const {
    png_uint_32 size = 0;
    png_bytep bytes = nullptr;
    if (png_get_eXIf_1(png_, info_, &size, &bytes) == 0) return {};
    return {reinterpret_cast<const char*>(bytes), size};
  }

 private:
  void read_pixels(Image& image) {
    png_set_read_fn(png_, this, on_read);
    png_set_user_limits(png_, kMaxPixels, kMaxPixels);
    png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);  // skips text and colour profiles
    png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_AS_DEFAULT, reinterpret_cast<png_const_bytep>("eXIf"),
                                1);
    png_read_info(png_, info_);
    png_set_expand_16(png_);
    png_set_gray_to_rgb(png_);
    png_set_add_alpha(png_, 0xFFFF, PNG_FILLER_AFTER);
    if constexpr (std::endian::native == std::endian::little) png_set_swap(png_);
    const int passes = png_set_interlace_handling(png_);
    png_read_update_info(png_, info_);

    const auto [height, width] = image.size;
    for (std::int64_t row = 0; row < passes * height; ++row) {
      png_read_row(png_, reinterpret_cast<png_bytep>(&image.pixels[row % height * width]), nullptr);
    }
    png_read_end(png_, info_);
  }

  static void on_read(png_structp png, png_bytep into, std::size_t count) {
    PngDecoder& self = *static_cast<PngDecoder*>(png_get_io_ptr(png));
    if (count > self.unread_.size()) self.give_up("truncated", "it ends before the PNG's last chunk");
    std::copy_n(self.unread_.begin(), count, into);
    self.unread_.remove_prefix(count);
  }

  [[noreturn]] static void on_error(png_structp png, png_const_charp message) {
    static_cast<PngDecoder*>(png_get_error_ptr(png))->give_up("damaged", message);
  }
  static void on_warning(png_structp /*png*/, png_const_charp /*message*/) {}

  [[noreturn]] void give_up(const char* state, const char* reason) {
    std::snprintf(fault_.data(), fault_.size(), "the file is %s: %s", state, reason);
    png_longjmp(png_, 1);
  }

  std::string_view unread_;
  std::array<char, 256> fault_{};
  png_structp png_;
  png_infop info_;
};

}  // namespace

Decoded decode_png(std::string_view bytes) {
  Image image = {.size = declared_size(bytes)};
  check_size(image.size);
  image.pixels.resize(image.size.height * image.size.width);
  PngDecoder decoder(bytes);
  decoder.decode(image);
  return {std::move(image), orientation_in(decoder.exif())};
}

std::string encode_png(const Array& image) {
  const Dims& dims = image.dims();
  if (image.dtype() != DType::uint8 || dims.size() != 3 || (dims[2] != 1 && dims[2] != 3) ||
      image.size() == 0) {
    reject("found ", image.dtype(), ' ', dims, ", expected a picture: uint8 [height, width, 1 or 3]");
  }
  png_image png = {.version = PNG_IMAGE_VERSION,
                   .width = static_cast<png_uint_32>(dims[1]),
                   .height = static_cast<png_uint_32>(dims[0]),
                   .format = dims[2] == 1 ? PNG_FORMAT_GRAY : PNG_FORMAT_RGB};
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(png);
  std::string bytes(size, '\0');
  if (png_image_write_to_memory(&png, bytes.data(), &size, 0, image.bytes().data(), 0, nullptr) == 0) {
    fail("cannot encode a picture of shape ", dims, " as PNG: ", std::string_view(png.message));
  }
  bytes.resize(size);
  return bytes;
}

void write_png(const std::filesystem::path& path, const Array& image) { write_file(path, encode_png(image)); }

}  // namespace lockstep::detail::inline libdata
