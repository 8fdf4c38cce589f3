#pragma once

#include <algorithm>

#include "lockstep/dataset.h"
#include "lockstep/detail/outputs.h"
#include "lockstep/detail/text.h"
#include "support/command.h"
#include "support/model_files.h"
#include "support/rejects.h"
#include "support/scratch_dir.h"

namespace lockstep::test {

namespace fs = std::filesystem;
using detail::cat;

inline Array random_bytes(Dims dims, std::uint32_t seed = 1) {
  Array values = noise(std::move(dims), seed);
  for (float& value : values.values<float>()) value *= 256;
  return values.cast(DType::uint8);
}

/// MNIST's format, for bytes with dimensions below 256.
inline std::string idx_bytes(const Array& array) {
  std::string bytes = {0, 0, 8, static_cast<char>(array.dims().size())};
  for (const std::int64_t dim : array.dims()) bytes += {0, 0, 0, static_cast<char>(dim)};
  return bytes.append(reinterpret_cast<const char*>(array.bytes().data()), array.size());
}

/// The first column of a data set.
inline Array contents(const Dataset& dataset) {
  const data::Source& source = *dataset.source();
  Dims rows(source.rows());
  std::ranges::generate(rows, [next = 0]() mutable { return next++; });
  Dims dims = source.columns().front().dims;
  dims.insert(dims.begin(), source.rows());
  Array array(source.columns().front().dtype, dims);
  source.read(0, rows, array);
  return array;
}

/// A snapshot but for what a refused job changes: the status of `model`, and so the time of that folder.
inline std::map<std::string, std::string> without_status(std::map<std::string, std::string> snapshot) {
  std::erase_if(snapshot, [](const auto& entry) {
    return entry.first.ends_with("/model") || entry.first.ends_with("/model/status.json");
  });
  return snapshot;
}

/// A folder with two small jobs, dnn.yaml and gan.yaml, which train into `model`, and their data.
class Workspace : public testing::Test {
 protected:
  Workspace() {
    dir_.write("x.idx", idx_bytes(random_bytes({17, 4, 4})));
    dir_.write("y.idx", idx_bytes(cycle(17, 3).cast(DType::uint8)));
    detail::write_npy(dir_ / "x.npy", noise({11, 4, 4}));
    detail::write_npy(dir_ / "y.npy", cycle(11, 3));
    dir_.write("dnn.yaml", R"(model_dir: model
estimator: {type: dnn_classifier, hidden_units: [6], n_classes: 3, dropout: 0.2, batch_norm: true}
optimizer: {type: sgd}
data:
  train: {format: idx, features: x.idx, labels: y.idx}
  eval: {format: npy, features: x.npy, labels: y.npy}
train: {batch_size: 7, steps: 4, log_every: 1}
)");
    std::string metadata;
    for (int row = 0; row < 11; ++row) {
      detail::write_png(dir_ / cat("pictures/", row, ".png"), random_bytes({8, 8, 3}, row));
      const char* caption = row % 3 == 0 ? "a red bag" : "blue dress";
      metadata += cat(R"({"file_name": ")", row, R"(.png", "text": ")", caption, "\"}\n");
    }
    dir_.write("pictures/metadata.jsonl", metadata);
    dir_.write("gan.yaml", R"(model_dir: model
estimator: {type: text_to_image_gan, image_size: 32, noise_size: 4, word_size: 4, caption_units: 4,
            generator: {width: 2}, discriminator: {width: 2}}
optimizer: {type: sgd, learning_rate: 1e-3}
data:
  train: {format: image_folder, path: pictures}
train: {batch_size: 7, steps: 3, log_every: 1}
)");
  }

  CommandResult attempt(Names args, int ranks = 0) const {
    args.insert(args.begin(), LOCKSTEP);
    return run_command(std::move(args), ranks, dir_.path());
  }

  /// Throws unless the command succeeds.
  CommandResult run(const Names& args, int ranks = 0) const {
    CommandResult result = attempt(args, ranks);
    if (result.exit_code != 0)
      throw std::runtime_error(cat("exit code ", result.exit_code, ": ", result.err));
    return result;
  }

  /// Whether the command exits 2 with no result and one message, which holds every fragment.
  testing::AssertionResult refuses(const Names& args, std::initializer_list<std::string_view> fragments,
                                   int ranks = 0) const {
    const CommandResult result = attempt(args, ranks);
    if (result.exit_code == 2 && occurrences(result.err, "error:") == 1 && result.out.empty()) {
      return mentions(result.err, fragments);
    }
    return testing::AssertionFailure()
           << "exit code " << result.exit_code << ": " << result.out << result.err;
  }

  Array read_npy(std::string_view name) const { return contents(data::npy({{"x", dir_ / name}})); }

  ScratchDir dir_;
};

}  // namespace lockstep::test
