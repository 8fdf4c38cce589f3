#include "lockstep/detail/safetensors.h"
#include "support/model_files.h"
#include "support/rejects.h"
#include "support/scratch_dir.h"

namespace lockstep::test {
namespace {

using detail::SafetensorsFile;

std::string with_index(const std::string& index, std::size_t data_bytes) {
  const std::uint64_t length = index.size();
  return std::string(reinterpret_cast<const char*>(&length), sizeof length) + index +
         std::string(data_bytes, '\0');
}

TEST(SafetensorsFile, ReadsWhatTheFormatsOwnLibraryWrote) {
  const SafetensorsFile file(SOURCE_DIR "/tests/fuzz/seeds/safetensors/integers");
  EXPECT_EQ(numbers(file.read("ids")), (Numbers{0, 1, 2, 3}));
  EXPECT_EQ(numbers(file.read("flags")), (Numbers{1, 0}));
}

TEST(SafetensorsFile, ChecksEveryDeclaredSizeBeforeItReads) {
  const ScratchDir folder;
  const auto refuses = [&](const std::string& bytes, std::string_view cause) {
    return rejects([&] { const SafetensorsFile file(folder.write("w.safetensors", bytes)); },
                   {"w.safetensors", cause});
  };
  const auto tensor = [](const char* name, const char* shape, const char* offsets) {
    return std::string(name) + R"(: {"dtype": "F32", "shape": )" + shape + R"(, "data_offsets": )" + offsets +
           '}';
  };
  const std::string pair = tensor(R"("a")", "[2]", "[0, 8]");
  EXPECT_TRUE(refuses(std::string(16, '\xff'), "declares an index"));
  EXPECT_TRUE(refuses(with_index('{' + pair + '}', 4), "cut short"));
  EXPECT_TRUE(
      refuses(with_index('{' + pair + ',' + tensor(R"("b")", "[2]", "[4, 12]") + '}', 12), "overlap"));
  EXPECT_TRUE(refuses(with_index('{' + tensor(R"("a")", "[3]", "[0, 8]") + '}', 8), "has 8 bytes"));
  EXPECT_TRUE(refuses(with_index('{' + tensor(R"("a")", "[4294967296, 4294967296]", "[0, 0]") + '}', 0),
                      "too large"));
  EXPECT_TRUE(refuses(with_index('{' + tensor(R"("a")", "[-1]", "[0, 8]") + '}', 8), "whole numbers"));
}

}  // namespace
}  // namespace lockstep::test
