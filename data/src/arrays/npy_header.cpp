#include "arrays/npy_header.h"

#include <algorithm>
#include <charconv>
#include <optional>

#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libdata {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr std::int64_t kLengthOffset = kMagic.size() + 2;  // after the major and minor version
constexpr std::int64_t kMaxHeaderBytes = 0xFFFF;
constexpr std::size_t kAlignment = 64;
constexpr char kNativeOrder = std::endian::native == std::endian::little ? '<' : '>';

/// Reads the few Python literals that a header is made of.
class LiteralScanner {
 public:
  explicit LiteralScanner(std::string_view text) : text_(text) {}

  bool accept(std::string_view token) {
    skip_space();
    if (!text_.substr(at_).starts_with(token)) return false;
    at_ += token.size();
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) reject_expected(cat("'", token, "'"));
  }

  std::string_view string() {
    const char quote = accept("\"") ? '"' : '\'';
    if (quote != '"') expect("'");
    const std::size_t end = text_.find(quote, at_);
    if (end == std::string_view::npos) reject_expected("a closing quote");
    const std::string_view contents = text_.substr(at_, end - at_);
    at_ = end + 1;
    return contents;
  }

  bool boolean() {
    if (accept("True")) return true;
    if (!accept("False")) reject_expected("True or False");
    return false;
  }

  Dims tuple() {
    Dims dims;
    items("(", ")", [&] { dims.push_back(dimension()); });
    return dims;
  }

  /// Calls `item` for each entry of a list with commas, which may end with one.
  template <class Item>
  void items(std::string_view open, std::string_view close, const Item& item) {
    expect(open);
    while (!accept(close)) {
      item();
      if (!accept(",")) return expect(close);
    }
  }

 private:
  std::int64_t dimension() {
    skip_space();
    std::int64_t value = 0;
    const auto [end, error] = std::from_chars(text_.data() + at_, text_.data() + text_.size(), value);
    if (error != std::errc() || value < 0) reject_expected("a dimension");
    at_ = end - text_.data();
    accept("L");  // as Python 2 wrote it
    return value;
  }

  void skip_space() { at_ = std::min(text_.find_first_not_of(" \t\r\n", at_), text_.size()); }

  [[noreturn]] void reject_expected(std::string_view what) const {
    reject("the header is damaged: expected ", what, " at its character ", at_ + 1);
  }

  std::string_view text_;
  std::size_t at_ = 0;
};

Encoding parse_descr(std::string_view descr) {
  std::string_view code = descr;
  std::endian order = std::endian::native;
  if (code.starts_with('<')) order = std::endian::little;
  if (code.starts_with('>')) order = std::endian::big;
  if (code.find_first_of("<>|=") == 0) code.remove_prefix(1);

  using enum Encoding::Kind;
  const int size = code.size() == 2 ? code[1] - '0' : 0;
  const bool wide = size == 2 || size == 4 || size == 8;
  if (code == "b1") return {boolean, size, order};
  if (code.starts_with('i') && (wide || size == 1)) return {signed_integer, size, order};
  if (code.starts_with('u') && (wide || size == 1)) return {unsigned_integer, size, order};
  if (code.starts_with('f') && wide) return {real, size, order};

  std::string_view found = "values";
  if (code.starts_with('O')) found = "pickled objects";
  if (code.starts_with('U') || code.starts_with('S')) found = "strings";
  reject("found ", found, " of dtype '", descr, "', expected booleans, integers or floats of up to 64 bits");
}

NpyHeader parse_dictionary(std::string_view text) {
  std::optional<Encoding> encoding;
  std::optional<bool> fortran_order;
  std::optional<Dims> dims;
  LiteralScanner scanner(text);
  scanner.items("{", "}", [&] {
    const std::string_view key = scanner.string();
    scanner.expect(":");
    if (key == "descr") {
      if (scanner.accept("[")) reject("found a structured array, expected a plain array of numbers");
      encoding = parse_descr(scanner.string());
    } else if (key == "fortran_order") {
      fortran_order = scanner.boolean();
    } else if (key == "shape") {
      dims = scanner.tuple();
    } else {
      reject("the header is damaged: found the key '", key, "', expected descr, fortran_order or shape");
    }
  });
  if (!encoding || !fortran_order || !dims) {
    reject("the header is damaged: expected the keys descr, fortran_order and shape");
  }
  return {*encoding, *fortran_order, *dims};
}

}  // namespace

NpyHeader read_npy_header(const InputFile& file) {
  const std::string path = file.path().string();
  const std::string magic = file.head(kMagic.size());
  if (magic.starts_with("PK")) reject(path, ": found a zip archive such as .npz, expected one .npy array");
  if (!kMagic.starts_with(magic)) reject(path, ": not a .npy file: expected it to begin with \\x93NUMPY");
  const int version = static_cast<unsigned char>(file.read(kMagic.size(), 2).front());
  if (version < 1 || version > 3) reject(path, ": found .npy version ", version, ", expected 1, 2 or 3");

  const std::int64_t length_bytes = version == 1 ? 2 : 4;
  const std::int64_t length = read_unsigned(file.read(kLengthOffset, length_bytes), std::endian::little);
  if (length > kMaxHeaderBytes) {
    reject(path, ": found a header of ", length, " bytes, expected at most ", kMaxHeaderBytes);
  }
  const std::string dictionary = file.read(kLengthOffset + length_bytes, length);
  return located(path, [&] {
    NpyHeader header = parse_dictionary(dictionary);
    header.data_offset = kLengthOffset + length_bytes + length;
    const std::int64_t found = file.size() - header.data_offset;
    const std::int64_t expected = header.encoding.stored_bytes(header.dims);
    if (found != expected) {
      reject(found < expected ? "the file is truncated: " : "", "found ", counted(found, "byte"),
             " of values, expected ", expected, " for the shape ", header.dims);
    }
    return header;
  });
}

std::string npy_descr(DType dtype) {
  if (dtype == DType::boolean) return "|b1";
  if (dtype == DType::uint8) return "|u1";
  return cat(kNativeOrder, is_floating(dtype) ? 'f' : 'i', size_of(dtype));
}

std::string npy_text_descr(std::int64_t length) { return cat(kNativeOrder, 'U', length); }

std::string npy_header(std::string_view descr, const Dims& dims) {
  std::string text = cat("{'descr': '", descr, "', 'fortran_order': False, 'shape': (", join(dims),
                         dims.size() == 1 ? "," : "", "), }");
  const std::size_t unpadded = kLengthOffset + 2 + text.size() + 1;
  text.append((kAlignment - unpadded % kAlignment) % kAlignment, ' ');
  text += '\n';
  return cat(kMagic, '\1', '\0', static_cast<char>(text.size() & 0xFF), static_cast<char>(text.size() >> 8),
             text);
}

}  // namespace lockstep::detail::inline libdata
