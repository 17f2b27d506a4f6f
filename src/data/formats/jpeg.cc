#include "data/formats/jpeg.h"

#include <algorithm>
#include <array>
#include <csetjmp>
#include <cstdio>

// These need <cstdio> first, and this order.
#include <jpeglib.h>
//
#include <jerror.h>

#include "data/common/fail.h"

namespace stoker::data {
namespace {

// More scans than any encoder writes. Each costs a pass over the image.
constexpr int kMostScans = 500;

// libjpeg reports errors by a jump, so each call into it goes through `guarded`.
class JpegDecoder {
 public:
  explicit JpegDecoder(std::string_view file) : file_(file) {
    state_.err = jpeg_std_error(&errors_);
    state_.client_data = this;
    errors_.error_exit = give_up;
    errors_.emit_message = [](j_common_ptr state, int) {
      // Pillow too lets other warnings pass.
      if (state->err->msg_code == JWRN_JPEG_EOF) give_up(state);
    };
    monitor_.progress_monitor = [](j_common_ptr state) {
      if (reinterpret_cast<j_decompress_ptr>(state)->input_scan_number <= kMostScans) return;
      state->err->msg_code = JERR_BAD_PROGRESSION;
      give_up(state);
    };
  }
  JpegDecoder(const JpegDecoder&) = delete;
  JpegDecoder& operator=(const JpegDecoder&) = delete;
  ~JpegDecoder() { jpeg_destroy_decompress(&state_); }

  Shape read_header() {
    guarded([&] {
      jpeg_create_decompress(&state_);
      state_.progress = &monitor_;
      jpeg_mem_src(&state_, reinterpret_cast<const unsigned char*>(file_.data()), file_.size());
      jpeg_read_header(&state_, TRUE);
    });
    return {2, {state_.image_height, state_.image_width}};
  }

  Pixels read_pixels(const Box& box, Arena& arena) {
    // Colour is interpolated from its neighbours, so the box needs a margin to come out as it
    // would in the whole image.
    constexpr int kMargin = 8;
    JDIMENSION left = std::max(0, box.left - kMargin);
    JDIMENSION width =
        std::min<JDIMENSION>(state_.image_width, box.left + box.width + kMargin) - left;
    const bool is_cmyk = state_.num_components == 4;
    state_.out_color_space = is_cmyk ? JCS_CMYK : JCS_EXT_RGBX;
    guarded([&] {
      jpeg_start_decompress(&state_);
      jpeg_crop_scanline(&state_, &left, &width);
      if (box.top > 0) jpeg_skip_scanlines(&state_, box.top);
    });

    const Pixels pixels = new_pixels(width, box.height, arena);
    auto* rows = reinterpret_cast<JSAMPROW*>(arena.take(box.height * sizeof(JSAMPROW)));
    for (int y = 0; y < box.height; ++y) rows[y] = pixels.at(0, y);
    guarded([&] {
      for (int done = 0; done < box.height;)
        done += jpeg_read_scanlines(&state_, rows + done, box.height - done);
    });
    if (is_cmyk) inks_to_colours(pixels.data, std::size_t{width} * box.height);
    return {pixels.at(box.left - left, 0), pixels.stride};
  }

 private:
  [[noreturn]] static void give_up(j_common_ptr state) {
    std::longjmp(static_cast<JpegDecoder*>(state->client_data)->escape_, 1);
  }

  // `calls` must own nothing that has a destructor.
  template <typename Calls>
  void guarded(const Calls& calls) {
    if (setjmp(escape_) == 0) return calls();
    if (errors_.msg_code == JWRN_JPEG_EOF) fail("is cut short");
    std::array<char, JMSG_LENGTH_MAX> message{};
    errors_.format_message(reinterpret_cast<j_common_ptr>(&state_), message.data());
    fail("cannot be read as JPEG: {}", message.data());
  }

  // JPEG files hold their inks inverted.
  static void inks_to_colours(std::uint8_t* pixel, std::size_t count) {
    for (; count > 0; --count, pixel += 4) {
      for (int ink = 0; ink < 3; ++ink) pixel[ink] = (pixel[ink] * pixel[3] + 127) / 255;
    }
  }

  std::string_view file_;
  jpeg_decompress_struct state_{};
  jpeg_error_mgr errors_{};
  jpeg_progress_mgr monitor_{};
  std::jmp_buf escape_{};
};

}  // namespace

Shape jpeg_shape(std::string_view file) { return JpegDecoder(file).read_header(); }

Pixels decode_jpeg(const Value& image, const Box& box, Arena& arena) {
  JpegDecoder decoder(image.bytes);
  if (decoder.read_header() != image.layout.shape) fail("is not of the size recorded for it");
  return decoder.read_pixels(box, arena);
}

}  // namespace stoker::data
