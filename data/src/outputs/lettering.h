// Labels in any script, set by Pango in the machine's fonts.
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "lockstep/array.h"

namespace lockstep::detail::inline libdata {

class Lettering {
 public:
  /// `size` is that of the font, in pixels.
  explicit Lettering(std::int64_t size);
  ~Lettering();

  struct Extent {
    std::int64_t height = 0, width = 0;
  };
  /// Of the text in lines of at most `width` pixels. What does not fit in kMaxLines ends with an ellipsis.
  Extent extent(std::string_view text, std::int64_t width);
  /// The same text as uint8 [height, width], where 255 is full ink.
  Array ink(std::string_view text, std::int64_t width);

  static constexpr int kMaxLines = 6;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace lockstep::detail::inline libdata
