// The header of NumPy's .npy format, versions 1 to 3.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "arrays/encoding.h"
#include "lockstep/detail/input_file.h"

namespace lockstep::detail::inline libdata {

struct NpyHeader {
  Encoding encoding;
  bool fortran_order = false;
  Dims dims;
  std::int64_t data_offset = 0;
};

/// Rejects a file that holds anything but numbers, or not as many as it declares.
NpyHeader read_npy_header(const InputFile& file);

/// NumPy's name for a type on this machine, such as "<f4".
std::string npy_descr(DType dtype);
/// The same for text, padded to `length` UTF-32 characters.
std::string npy_text_descr(std::int64_t length);
/// Everything that comes before the values of an array in C order.
std::string npy_header(std::string_view descr, const Dims& dims);

}  // namespace lockstep::detail::inline libdata
