// Trains a character GPT on any text file, and prints a sample.
//
//   [mpirun -n 2] char_gpt TEXT_FILE MODEL_DIR [STEPS]

#include "char_gpt.h"

#include <cstdio>
#include <fstream>
#include <iterator>
#include <string>

using namespace lockstep;
using char_gpt::kContext;

namespace {

Array tokens_of(Dims dims, std::string_view text) {
  return {std::move(dims),
          std::vector<std::int32_t>(reinterpret_cast<const unsigned char*>(text.data()),
                                    reinterpret_cast<const unsigned char*>(text.data()) + text.size())};
}

/// Each row is a window at a random place, which changes with the epoch. Its label is one byte ahead.
Dataset windows_of(const std::string& text) {
  return data::from_function(std::ssize(text) / kContext, [text](data::Row& row, data::RowContext& context) {
    const std::string_view window =
        std::string_view(text).substr(context.integer(std::ssize(text) - kContext));
    row.set("tokens", tokens_of({kContext}, window.substr(0, kContext)));
    row.set_label("next", tokens_of({kContext}, window.substr(1, kContext)));
  });
}

std::string continued(const Predictor& model, std::string text, int count) {
  for (int seed = 0; seed < count; ++seed) {  // each call draws with its own seed
    const Array window = tokens_of({1, kContext}, text.substr(text.size() - kContext));
    const Array temperature({1, 1}, std::vector{0.8F});
    const Predictions drawn =
        model.predict({{"tokens", window}, {"temperature", temperature}}, {.seed = seed});
    text += static_cast<char>(static_cast<int>(drawn["next"].at(0)));
  }
  return text;
}

}  // namespace

int main(int argc, char** argv) {
  return run_main([&] {
    if (argc < 3) throw InputError("usage: char_gpt TEXT_FILE MODEL_DIR [STEPS]");
    std::ifstream file(argv[1], std::ios::binary);
    const std::string text(std::istreambuf_iterator<char>(file), {});
    if (std::ssize(text) < 32 * kContext)
      throw InputError(std::string(argv[1]) + ": expected a text of 2 KiB or more");
    const Estimator estimator(char_gpt::model_fn, {.model_dir = argv[2]});
    estimator.train(windows_of(text).batch(32), {.steps = argc > 3 ? std::stoi(argv[3]) : 1000});
    const std::string sample = continued(estimator.predictor(), text.substr(0, kContext), 400);
    if (rank_of(*world()) == 0) std::puts(sample.c_str());
  });
}
