// Trains StyleGAN2 on a folder of pictures, and draws MODEL_DIR/samples.png.
//
//   [mpirun -n 2] stylegan2 IMAGE_FOLDER MODEL_DIR [STEPS [R1_EVERY]]

#include "stylegan2.h"

#include <filesystem>
#include <string>

using namespace lockstep;

int main(int argc, char** argv) {
  return run_main([&] {
    if (argc < 3) throw InputError("usage: stylegan2 IMAGE_FOLDER MODEL_DIR [STEPS [R1_EVERY]]");
    const std::filesystem::path model_dir = argv[2];
    const Estimator estimator(stylegan2::model(argc > 4 ? std::stoi(argv[4]) : 16), {.model_dir = model_dir});
    const Dataset pictures = data::image_folder(argv[1], {.height = 32, .width = 32},
                                                {.random_flip = true, .annotation = data::Annotation::none});
    estimator.train(pictures.shuffle().batch(32), {.steps = argc > 3 ? std::stoi(argv[3]) : 3000});
    const Array z = evaluate(random_normal(random_key(0), {64, stylegan2::kLatent}));
    write_images(estimator.predictor().predict({{"z", z}})["image"], model_dir / "samples.png",
                 {.range = data::PixelRange{-1, 1}});
  });
}
