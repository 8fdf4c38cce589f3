// Trains a variational autoencoder on Fashion-MNIST, and draws MODEL_DIR/samples.png from its prior.
//
//   [mpirun -n 2] vae DATA_DIR MODEL_DIR [STEPS]

#include "vae.h"

#include <filesystem>
#include <string>

using namespace lockstep;

int main(int argc, char** argv) {
  return run_main([&] {
    if (argc < 3) throw InputError("usage: vae DATA_DIR MODEL_DIR [STEPS]");
    const std::filesystem::path folder = argv[1], model_dir = argv[2];
    const Estimator estimator(vae::model_fn, {.model_dir = model_dir});
    estimator.train(data::idx(folder / "train-images-idx3-ubyte.gz").shuffle().batch(128),
                    {.steps = argc > 3 ? std::stoi(argv[3]) : 3000});
    const Array latents = evaluate(random_normal(random_key(0), {64, vae::kLatent}));
    write_images(estimator.predictor().predict({{"latent", latents}})["image"], model_dir / "samples.png");
  });
}
