// The DNN classifier with feature columns, on the Adult census data. It is the model of configs/census.yaml.
//
//   [mpirun -n 2] census "$(scripts/adult)" runs/census_cpp

#include <lockstep/lockstep.h>

#include <cstdio>
#include <filesystem>
#include <vector>

using namespace lockstep;

namespace {

std::vector<FeatureColumn> census_columns() {
  using namespace columns;
  return {numeric("age", {.standardize = true}),
          numeric("education_num", {.standardize = true}),
          numeric("hours_per_week", {.standardize = true}),
          numeric("capital_gain", {.quantiles = true}),
          numeric("capital_loss", {.quantiles = true}),
          bucketized("age", {22, 28, 35, 45, 55, 65}),
          indicator("workclass"),
          indicator("marital_status"),
          indicator("relationship"),
          embedding("occupation", {.dimension = 8}),
          embedding(vocabulary("native_country", {.min_count = 20}), {.dimension = 4}),
          embedding(crossed({"education", "occupation"}, 1000), {.dimension = 8})};
}

/// The files have no header, and the labels of adult.test end in a full stop.
Dataset adult(const std::filesystem::path& file) {
  return data::csv(file,
                   {.columns = {"age", "workclass", "fnlwgt", "education", "education_num", "marital_status",
                                "occupation", "relationship", "race", "sex", "capital_gain", "capital_loss",
                                "hours_per_week", "native_country", "income"},
                    .replace = {{"income", {{"<=50K.", "<=50K"}, {">50K.", ">50K"}}}}});
}

}  // namespace

int main(int argc, char** argv) {
  return run_main([&] {
    if (argc != 3) throw InputError("usage: census ADULT_FOLDER MODEL_DIR");
    const std::filesystem::path folder = argv[1];
    const DnnClassifier classifier({.hidden_units = {256, 128, 64},
                                    .optimizer = optimizers::adam(),
                                    .feature_columns = census_columns(),
                                    .label = "income"},
                                   {.model_dir = argv[2]});
    const Metrics metrics =
        classifier.train_and_evaluate(adult(folder / "adult.data").shuffle().batch(128),
                                      adult(folder / "adult.test").batch(1024), {.epochs = 3});
    if (rank_of(*world()) == 0) std::puts(to_json(metrics).c_str());
  });
}
