// A text-to-image GAN with networks of its own, on a folder that make_captioned_fashion wrote.
//
//   [mpirun -n 2] custom_gan IMAGE_FOLDER MODEL_DIR [STEPS]
//   lockstep generate MODEL_DIR --caption "a red dress" --count 8 --output dresses.png

#include <lockstep/lockstep.h>

#include <string>

using namespace lockstep;

namespace {

/// A caption arrives as word ids, padded with 0. This adds up a learned vector for each word.
Tensor encode(const Scope& scope, const Features::Feature& caption) {
  const Tensor words = layers::embedding(scope, caption.tensor,
                                         {.input_dim = caption.vocabulary_size,
                                          .output_dim = 32,
                                          .embeddings_initializer = initializers::random_normal(0, 0.5)});
  return sum(select(expand_dims(greater(caption.tensor, 0), -1), words, 0), {1});
}

layers::Conv2dOptions by_two(std::int64_t filters, const Activation& activation) {
  return {
      .filters = filters, .kernel_size = 4, .strides = 2, .padding = Padding::same, .activation = activation};
}

Tensor generator(const Scope& scope, const Tensor& noise, const Features& conditions) {
  Tensor x = concat({noise, encode(scope, conditions.at("caption"))}, 1);
  x = layers::dense(scope, x, {.units = 4 * 4 * 64, .activation = leaky_relu(0.2)});
  x = layers::batch_norm(scope, reshape(x, {x.dim(0), 4, 4, 64}));
  x = layers::batch_norm(scope, layers::conv2d_transpose(scope, x, by_two(32, leaky_relu(0.2))));
  x = layers::batch_norm(scope, layers::conv2d_transpose(scope, x, by_two(16, leaky_relu(0.2))));
  return layers::conv2d_transpose(scope, x, by_two(3, "tanh"));
}

Tensor discriminator(const Scope& scope, const Tensor& image, const Features& conditions) {
  Tensor x = image;
  for (const int filters : {16, 32, 64}) x = layers::conv2d(scope, x, by_two(filters, leaky_relu(0.2)));
  x = layers::dense(scope, layers::flatten(x), {.units = 32, .activation = leaky_relu(0.2)});
  const Tensor agreement = sum(x * encode(scope, conditions.at("caption")), {1}, true);
  return layers::dense(scope, x, {.units = 1}) + agreement;
}

}  // namespace

int main(int argc, char** argv) {
  return run_main([&] {
    if (argc < 3) throw InputError("usage: custom_gan IMAGE_FOLDER MODEL_DIR [STEPS]");
    const Optimizer adam = optimizers::adam({.learning_rate = 1e-3, .beta_1 = 0.5});
    const GanEstimator gan(generator, discriminator,
                           {.noise_size = 32,
                            .generator_optimizer = adam,
                            .discriminator_optimizer = adam,
                            .mismatch_weight = 0.25,
                            .generator_average = 0.99},
                           {.model_dir = argv[2], .log_every = 10});
    gan.train(data::image_folder(argv[1], {.height = 32, .width = 32}).shuffle().batch(64),
              {.steps = argc > 3 ? std::stoi(argv[3]) : 3000});
  });
}
