#include "lockstep/detail/safetensors.h"

#include <openssl/evp.h>

#include <algorithm>
#include <array>
#include <memory>
#include <nlohmann/json.hpp>

#include "lockstep/detail/files.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libstore {
namespace {

const char* safetensors_name(DType dtype) {
  switch (dtype) {
    case DType::float32: return "F32";
    case DType::float64: return "F64";
    case DType::float16: return "F16";
    case DType::bfloat16: return "BF16";
    case DType::int32: return "I32";
    case DType::int64: return "I64";
    case DType::uint8: return "U8";
    case DType::boolean: break;
  }
  return "BOOL";
}

class Sha256 {
 public:
  Sha256() { require(context_ != nullptr ? EVP_DigestInit_ex(context_.get(), EVP_sha256(), nullptr) : 0); }

  void add(std::span<const std::byte> bytes) {
    require(EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()));
  }
  std::string finish() {
    std::array<unsigned char, 32> digest{};
    require(EVP_DigestFinal_ex(context_.get(), digest.data(), nullptr));
    constexpr std::string_view kDigits = "0123456789abcdef";
    std::string text;
    for (const unsigned char byte : digest) text += {kDigits[byte / 16], kDigits[byte % 16]};
    return text;
  }

 private:
  static void require(int status) {
    if (status != 1) fail("OpenSSL cannot compute a SHA-256");
  }

  std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> context_{EVP_MD_CTX_new(), EVP_MD_CTX_free};
};

}  // namespace

Manifest write_safetensors(const std::filesystem::path& file, const VariableStore& variables) {
  // The widest elements go first, which aligns every variable without gaps.
  std::vector<std::string> names = variables.names();
  std::ranges::stable_sort(names, std::greater(),
                           [&](const std::string& name) { return size_of(variables.type(name).dtype); });
  nlohmann::json index = nlohmann::json::object();
  std::size_t end = 0;
  for (const std::string& name : names) {
    const TensorType& type = variables.type(name);
    index[name] = {{"dtype", safetensors_name(type.dtype)},
                   {"shape", dims_of(type.shape)},
                   {"data_offsets", {end, end + byte_size(type)}}};
    end += byte_size(type);
  }
  std::string header = index.dump();
  header.resize(ceil_div(std::ssize(header), 8) * 8, ' ');
  const std::uint64_t header_bytes = header.size();

  Manifest manifest;
  Sha256 hash;
  write_file(file, [&](FileWriter& writer) {
    const auto append_bytes = [&](std::span<const std::byte> bytes) {
      writer.write(bytes);
      hash.add(bytes);
      manifest.file_bytes += bytes.size();
      manifest.file_crc32 = checksum(manifest.file_crc32, bytes);
    };
    append_bytes(std::as_bytes(std::span(&header_bytes, 1)));
    append_bytes(std::as_bytes(std::span(header)));
    for (const std::string& name : names) {
      const Array value = variables.read(name);
      if (!is_finite(value)) throw NotFinite(name);
      manifest.variables[name] = {variables.type(name), manifest.file_bytes};
      append_bytes(value.bytes());
    }
  });
  manifest.hash = hash.finish();
  return manifest;
}

}  // namespace lockstep::detail::inline libstore
