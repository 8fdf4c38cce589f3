#include <algorithm>
#include <array>
#include <csetjmp>
#include <cstdio>

// They need <cstdio>, and each other in this order.
// clang-format off
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include "images/codecs.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libdata {
namespace {

using namespace std::string_view_literals;

/// A progressive JPEG has about ten scans. A crafted file with thousands would take hours to decode.
constexpr int kMaxScans = 500;
constexpr int kExifMarker = JPEG_APP0 + 1;

/// libjpeg only warns of these, and fills in grey for what it could not read.
constexpr std::array kLostPixels = {JWRN_JPEG_EOF, JWRN_HIT_MARKER, JWRN_HUFF_BAD_CODE, JWRN_MUST_RESYNC,
                                    JWRN_BOGUS_PROGRESSION};

/// libjpeg reports a fault by longjmp, so nothing with a destructor lives in the frames that it skips.
class JpegDecoder {
 public:
  JpegDecoder() {
    jpeg_.err = jpeg_std_error(&errors_);
    jpeg_.client_data = this;
    errors_.error_exit = on_error;
    errors_.emit_message = on_message;
    progress_.progress_monitor = on_progress;
  }
  JpegDecoder(const JpegDecoder&) = delete;
  JpegDecoder& operator=(const JpegDecoder&) = delete;
  ~JpegDecoder() { jpeg_destroy_decompress(&jpeg_); }

  void decode(std::string_view bytes, std::int64_t least_side, Decoded& out) {
    // NOLINTNEXTLINE(modernize-avoid-setjmp-longjmp): libjpeg has no other way to fail.
    if (setjmp(escape_) != 0) reject_fault();
    read_header(bytes, out.orientation);
    choose_output(least_side);
    read_pixels(out.image);
  }

 private:
  void read_header(std::string_view bytes, std::uint32_t& orientation) {
    jpeg_create_decompress(&jpeg_);
    jpeg_.progress = &progress_;
    jpeg_mem_src(&jpeg_, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
    jpeg_save_markers(&jpeg_, kExifMarker, 0xFFFF);
    jpeg_read_header(&jpeg_, TRUE);
    check_size({jpeg_.image_height, jpeg_.image_width});
    for (jpeg_saved_marker_ptr marker = jpeg_.marker_list; marker != nullptr; marker = marker->next) {
      const std::string_view contents(reinterpret_cast<const char*>(marker->data), marker->data_length);
      if (!contents.starts_with("Exif\0\0"sv)) continue;
      orientation = orientation_in(contents);
      break;
    }
  }

  /// Leaving out the finest frequencies is much quicker than decoding and then averaging them.
  void choose_output(std::int64_t least_side) {
    const bool is_cmyk = jpeg_.jpeg_color_space == JCS_CMYK || jpeg_.jpeg_color_space == JCS_YCCK;
    jpeg_.out_color_space = is_cmyk ? JCS_CMYK : JCS_RGB;
    const std::int64_t side = std::min(jpeg_.image_height, jpeg_.image_width);
    jpeg_.scale_num = jpeg_.scale_denom = 1;
    while (least_side > 0 && jpeg_.scale_denom < 8 && side >= 2 * least_side * jpeg_.scale_denom)
      jpeg_.scale_denom *= 2;
  }

  void read_pixels(Image& image) {
    jpeg_start_decompress(&jpeg_);
    image.size = {jpeg_.output_height, jpeg_.output_width};
    image.pixels.reserve(image.size.height * image.size.width);
    const int channels = jpeg_.output_components;
    line_.resize(image.size.width * channels);
    while (jpeg_.output_scanline < jpeg_.output_height) {
      JSAMPROW row = line_.data();
      jpeg_read_scanlines(&jpeg_, &row, 1);
      for (const JSAMPLE* at = row; at < row + line_.size(); at += channels) {
        // Adobe stores CMYK inverted, so 255 means no ink.
        const int left_by_black = channels == 4 ? at[3] : 255;
        const auto level = [&](int channel) {
          return static_cast<std::uint16_t>(to_16_bit(at[channel]) * left_by_black / 255);
        };
        image.pixels.push_back({level(0), level(1), level(2), 0xFFFF});
      }
    }
  }

  [[noreturn]] void reject_fault() {
    if (jpeg_.input_scan_number > kMaxScans) reject("found more than ", kMaxScans, " scans in a JPEG file");
    if (errors_.msg_code == JWRN_JPEG_EOF)
      reject("the file is truncated: it ends before the JPEG's last pixel");
    std::array<char, JMSG_LENGTH_MAX> message{};
    errors_.format_message(reinterpret_cast<j_common_ptr>(&jpeg_), message.data());
    reject("the file is damaged, or is a rare kind of JPEG: ", message.data());
  }

  static JpegDecoder& of(j_common_ptr jpeg) { return *static_cast<JpegDecoder*>(jpeg->client_data); }

  [[noreturn]] static void on_error(j_common_ptr jpeg) {
    std::longjmp(of(jpeg).escape_, 1);  // NOLINT(modernize-avoid-setjmp-longjmp)
  }
  static void on_message(j_common_ptr jpeg, int level) {
    if (level < 0 && std::ranges::count(kLostPixels, jpeg->err->msg_code) > 0) on_error(jpeg);
  }
  static void on_progress(j_common_ptr jpeg) {
    if (of(jpeg).jpeg_.input_scan_number > kMaxScans) on_error(jpeg);
  }

  jpeg_decompress_struct jpeg_{};
  jpeg_error_mgr errors_{};
  jpeg_progress_mgr progress_{};
  std::jmp_buf escape_{};
  std::vector<JSAMPLE> line_;
};

}  // namespace

Decoded decode_jpeg(std::string_view bytes, std::int64_t least_side) {
  Decoded decoded;
  JpegDecoder().decode(bytes, least_side, decoded);
  return decoded;
}

}  // namespace lockstep::detail::inline libdata
