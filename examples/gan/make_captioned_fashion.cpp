// Makes a captioned 32x32 RGB data set by tinting the garments of Fashion-MNIST.
//
// It writes OUT_DIR/train and OUT_DIR/test, each with PNG files and metadata.jsonl, and OUT_DIR/prompts.txt.
// Six pairs of colour and garment never occur in train/, to show whether a model composes what it has seen.
#include <fcntl.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <fstream>

#include "lockstep/dataset.h"
#include "lockstep/detail/files.h"
#include "lockstep/detail/outputs.h"
#include "lockstep/detail/permutation.h"
#include "lockstep/detail/text.h"
#include "lockstep/detail/transforms.h"

namespace {

namespace fs = std::filesystem;
namespace detail = lockstep::detail;
using detail::cat;
using lockstep::Array;
using lockstep::DType;

struct Colour {
  std::string_view name;
  std::array<int, 3> rgb;
  std::string_view held_out;  ///< the garment that never has this colour in train/
};

constexpr std::array<Colour, 6> kColours = {{
    {"red", {255, 40, 40}, "trouser"},
    {"green", {40, 255, 40}, "bag"},
    {"blue", {50, 80, 255}, "dress"},
    {"yellow", {255, 240, 40}, "sneaker"},
    {"magenta", {255, 40, 255}, "t-shirt"},
    {"cyan", {40, 240, 255}, "ankle boot"},
}};
constexpr std::array<std::string_view, 10> kGarments = {
    "t-shirt", "trouser", "pullover", "dress", "coat", "sandal", "shirt", "sneaker", "bag", "ankle boot"};
constexpr std::array<std::string_view, 3> kOpenings = {"a ", "", "a photo of a "};
constexpr int kPromptsPerPair = 10;
constexpr std::int64_t kTestImages = 2000;
constexpr std::int64_t kGreySide = 28, kBorder = 2, kSide = kGreySide + 2 * kBorder;

struct Options {
  fs::path out_dir;
  std::int64_t count = 20000;
  std::int64_t seed = 0;
  fs::path source = "/usr/share/datasets/fashion-mnist";
};

struct Split {
  std::string name;
  lockstep::Dataset garments;
  std::int64_t count;
  bool all_pairs;
};

lockstep::Dataset load_fashion(const fs::path& folder, std::string_view prefix, std::int64_t count) {
  auto dataset = lockstep::data::idx(folder / cat(prefix, "-images-idx3-ubyte.gz"),
                                     folder / cat(prefix, "-labels-idx1-ubyte.gz"));
  const auto& source = *dataset.source();
  if (source.rows() < count || source.columns()[0].dims != lockstep::Dims{kGreySide, kGreySide}) {
    detail::reject(source.origin(0), ": found ", source.rows(), " pictures of shape ",
                   source.columns()[0].dims, ", expected at least ", count, " of 28x28");
  }
  detail::class_count(source, 1, kGarments.size());
  return dataset;
}

std::string caption(std::string_view opening, const Colour& colour, std::string_view garment) {
  return cat(opening, colour.name, ' ', garment);
}

Array tint(std::span<const float> grey, const Colour& colour) {
  Array image(DType::uint8, {kSide, kSide, 3});
  const auto levels = image.values<std::uint8_t>();
  for (std::int64_t index = 0; index < std::ssize(grey); ++index) {
    const std::int64_t pixel = (index / kGreySide + kBorder) * kSide + index % kGreySide + kBorder;
    for (int channel = 0; channel < 3; ++channel) {
      levels[pixel * 3 + channel] = std::lround(grey[index] * 255) * colour.rgb[channel] / 255;
    }
  }
  return image;
}

/// Neither atomic nor durable, unlike write_file(): the whole folder is made so at once.
void write_plainly(const fs::path& path, std::string_view contents) {
  std::ofstream file(path, std::ios::binary);
  file << contents;
  file.close();
  if (!file) detail::fail(path, ": cannot write: ", std::generic_category().message(errno));
}

void write_split(const fs::path& folder, const Split& split, std::int64_t seed) {
  const auto& source = *split.garments.source();
  std::vector<std::int64_t> order(source.rows());
  detail::permute(order, detail::draw_key(split.name, seed, 0));
  const std::uint64_t key = detail::draw_key(split.name, seed, 1);
  std::uint64_t draws = 0;
  const auto pick = [&](const auto& items) {
    return items[detail::random_below(std::ssize(items), key, draws++)];
  };

  fs::create_directory(folder);
  Array grey(DType::float32, {1, kGreySide, kGreySide});
  Array label(DType::int32, {1});
  std::string metadata;
  for (std::int64_t index = 0; index < split.count; ++index) {
    source.read(0, {&order[index], 1}, grey);
    source.read(1, {&order[index], 1}, label);
    const std::string_view garment = kGarments[label.values<std::int32_t>().front()];
    Colour colour = pick(kColours);
    while (!split.all_pairs && colour.held_out == garment) colour = pick(kColours);

    const std::string number = cat(index);
    const std::string name = cat(std::string(5 - number.size(), '0'), number, ".png");
    write_plainly(folder / name, detail::encode_png(tint(grey.values<float>(), colour)));
    metadata += cat(R"({"file_name": ")", name, R"(", "text": ")", caption(pick(kOpenings), colour, garment),
                    "\"}\n");
  }
  write_plainly(folder / "metadata.jsonl", metadata);
}

std::string prompts() {
  std::string lines;
  for (const Colour& colour : kColours) {
    for (const std::string_view garment : kGarments) {
      for (int index = 0; index < kPromptsPerPair; ++index) {
        lines += caption(kOpenings[index % kOpenings.size()], colour, garment) + '\n';
      }
    }
  }
  return lines;
}

/// A hidden folder, in which files are made before they get their final names.
class Staging {
 public:
  explicit Staging(const fs::path& parent) : path_(parent / cat(".partial-", getpid())) {
    std::error_code error;
    fs::create_directories(path_, error);
    if (error) detail::reject(parent, ": cannot write: ", error.message());
  }
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;
  ~Staging() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  const fs::path& path() const { return path_; }

  /// Makes all its files durable by one call, instead of one call each.
  void sync() const {
    const int folder = open(path_.c_str(), O_RDONLY | O_DIRECTORY);
    const int error = folder >= 0 && syncfs(folder) == 0 ? 0 : errno;
    if (folder >= 0) close(folder);
    if (error != 0) detail::fail(path_, ": cannot write: ", std::generic_category().message(error));
  }

 private:
  fs::path path_;
};

void make(const Options& options) {
  if (fs::exists(options.out_dir / "train") || fs::exists(options.out_dir / "test")) {
    detail::reject(options.out_dir, " already holds train/ or test/");
  }
  // train/ comes last, so that where it exists, everything does.
  const std::array<Split, 2> splits = {{
      {"test", load_fashion(options.source, "t10k", kTestImages), kTestImages, true},
      {"train", load_fashion(options.source, "train", options.count), options.count, false},
  }};
  const Staging staging(options.out_dir);
  for (const Split& split : splits) write_split(staging.path() / split.name, split, options.seed);
  staging.sync();
  detail::write_file(options.out_dir / "prompts.txt", prompts());
  for (const Split& split : splits) fs::rename(staging.path() / split.name, options.out_dir / split.name);
  detail::sync_directory(options.out_dir);
}

int report(const std::exception& error, int exit_code) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return exit_code;
}

}  // namespace

int main(int argc, char** argv) {
  Options options;
  CLI::App app("Makes a captioned 32x32 RGB data set by tinting the garments of Fashion-MNIST.");
  app.option_defaults()->always_capture_default();
  app.add_option("OUT_DIR", options.out_dir, "Gets train/, test/ and prompts.txt")
      ->required()
      ->default_str("");
  app.add_option("--count", options.count, "Training images")->check(CLI::Range(1, 60000));
  app.add_option("--seed", options.seed, "Decides the garments, colours and wording");
  app.add_option("--source", options.source, "The folder of Fashion-MNIST's .gz files");
  try {
    app.parse(argc, argv);
    make(options);
    return 0;
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  } catch (const lockstep::InputError& error) {
    return report(error, 2);
  } catch (const std::exception& error) {
    return report(error, 1);
  }
}
