// A convolutional classifier for Fashion-MNIST, written as a model function.
//
//   [mpirun -n 2] custom_model_fn DATA_DIR MODEL_DIR [STEPS]

#include <lockstep/lockstep.h>

#include <cstdio>
#include <filesystem>
#include <string>

using namespace lockstep;

namespace {

Tensor network(const Scope& scope, const Tensor& image) {
  Tensor x = expand_dims(image, -1);
  for (const int filters : {16, 32}) {
    x = layers::conv2d(
        scope, x,
        {.filters = filters, .kernel_size = 3, .strides = 2, .padding = Padding::same, .use_bias = false});
    x = relu(layers::batch_norm(scope, x, {.warm_up_momentum = true}));  // the scope knows the mode
  }
  x = layers::dropout(scope, layers::flatten(x), {.rate = 0.2});
  return layers::dense(scope, x, {.units = 10});
}

// It describes the whole batch. Lockstep splits the work, so nothing here knows about ranks.
EstimatorSpec model_fn(const Scope& scope, const Features& features, const Features& labels) {
  const Tensor logits = network(scope.in("cnn"), features["image"]);
  const Tensor class_ids = argmax(logits);
  if (scope.mode() == Mode::predict) {
    return {.predictions = {{"class_ids", class_ids}, {"probabilities", softmax(logits)}}};
  }
  return {.loss = mean(losses::sparse_categorical_crossentropy(labels["label"], softmax(logits))),
          .optimizer = optimizers::sgd({.learning_rate = 0.02, .momentum = 0.9}),
          .metrics = {{"accuracy", metrics::accuracy(labels["label"], class_ids)}}};
}

Dataset fashion_mnist(const std::filesystem::path& folder, const std::string& split) {
  return data::idx(folder / (split + "-images-idx3-ubyte.gz"), folder / (split + "-labels-idx1-ubyte.gz"));
}

}  // namespace

int main(int argc, char** argv) {
  // run_main prints an error once, whatever the rank count, and gives the exit code.
  return run_main([&] {
    if (argc < 3) throw InputError("usage: custom_model_fn DATA_DIR MODEL_DIR [STEPS]");
    const Estimator estimator(model_fn, {.model_dir = argv[2], .log_every = 10});
    estimator.train(fashion_mnist(argv[1], "train").shuffle().batch(64),
                    {.steps = argc > 3 ? std::stoi(argv[3]) : 3000});
    const Metrics metrics = estimator.evaluate(fashion_mnist(argv[1], "t10k").batch(500));
    if (rank_of(*world()) == 0) std::puts(to_json(metrics).c_str());
  });
}
