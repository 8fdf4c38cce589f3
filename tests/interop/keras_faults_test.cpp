#include <zip.h>

#include <algorithm>
#include <functional>

#include "interop/keras_fixtures.h"
#include "lockstep/detail/trace.h"
#include "lockstep/keras.h"
#include "lockstep/ops.h"
#include "support/rejects.h"
#include "support/scratch_dir.h"

namespace lockstep::test {
namespace {

class KerasFaults : public testing::Test {
 protected:
  /// A copy of an archive, with the first `before` in one of its files replaced.
  std::filesystem::path edited(const std::string& fixture, const char* file, const std::string& before,
                               const std::string& after) const {
    const std::filesystem::path path = folder_.write("edited.keras", read_text(keras_fixture(fixture)));
    zip_t* archive = zip_open(path.c_str(), 0, nullptr);
    std::string text(std::size_t{1} << 20, '\0');
    zip_file_t* entry = zip_fopen(archive, file, 0);
    text.resize(zip_fread(entry, text.data(), text.size()));
    zip_fclose(entry);
    text.replace(text.find(before), before.size(), after);
    zip_file_add(archive, file, zip_source_buffer(archive, text.data(), text.size(), 0), ZIP_FL_OVERWRITE);
    zip_close(archive);
    return path;
  }

  std::function<void()> loading(const std::string& fixture, const std::string& before,
                                const std::string& after) const {
    return [path = edited(fixture, "config.json", before, after)] { Predictor::load(path); };
  }

  ScratchDir folder_;
};

TEST_F(KerasFaults, OneMessageListsAllThatIsUnsupported) {
  EXPECT_TRUE(
      rejects([] { KerasModel(keras_fixture("unsupported-3.16.keras")); },
              {"unsupported-3.16.keras", "'plus_one' (Lambda)", "never run",
               "'crop' (Cropping2D): data_format = channels_first", "'memory' (LSTM): stateful = true"}));
  EXPECT_TRUE(rejects(loading("images-3.16.keras", R"("groups": 2)", R"("groups": 2, "novelty": 7)"),
                      {"(Conv2D): novelty = 7"}));
  EXPECT_TRUE(rejects(loading("images-3.16.keras", "bilinear", "lanczos3"), {"(UpSampling2D)", "lanczos3"}));
  EXPECT_TRUE(rejects(loading("images-3.16.keras", R"("module": "keras.layers", "class_name": "Conv2D")",
                              R"("module": "mine", "class_name": "Conv2D")"),
                      {"(Conv2D): this class is not supported"}));
}

TEST_F(KerasFaults, AUsersClassIsNeverTakenForABuiltInOne) {
  EXPECT_TRUE(rejects([] { KerasModel(keras_fixture("namesakes-3.16.h5")); },
                      {"(InstanceNormalization): this class", "(LayerNormalization): this class",
                       "(Softmax): this class", "(RandomFlip): this class", "(Mish): this class"}));
  EXPECT_TRUE(rejects(loading("images-3.16.keras", R"("module": "keras.layers", "class_name": "Conv2D")",
                              R"("module": "keras_extras", "class_name": "Conv2D")"),
                      {"(Conv2D): this class is not supported"}));
  EXPECT_TRUE(rejects(
      loading("any_length-3.16.keras", R"("activation": "softmax")",
              R"("activation": {"module": "keras_extras", "class_name": "function", "config": "softmax"})"),
      {"activation = the function softmax"}));
}

TEST_F(KerasFaults, ArithmeticThatWrapsRoundInKerasIsRefused) {
  try {
    const KerasModel model(keras_fixture("wrapping-3.16.keras"));
    FAIL() << "nothing was thrown";
  } catch (const InputError& error) {
    EXPECT_TRUE(
        mentions(error.what(), {"(Subtract): its integers would wrap", "'doubled' (Add)", "cast them"}));
    EXPECT_EQ(std::ranges::count(std::string_view(error.what()), '\n'), 2) << error.what();
  }
}

TEST_F(KerasFaults, AConstraintIsRefusedOnlyForTraining) {
  const KerasModel model(edited("any_length-3.16.keras", "config.json", R"("kernel_constraint": null)",
                                R"("kernel_constraint": {"class_name": "MaxNorm"})"));
  const auto building = [&](Mode mode) {
    return [&model, mode] { model(std::make_shared<detail::Trace>(mode)->root(), {full({1, 3, 2}, 0)}); };
  };
  EXPECT_NO_THROW(building(Mode::predict)());
  EXPECT_TRUE(rejects(building(Mode::train), {"'filters'", "kernel_constraint = MaxNorm"}));
  EXPECT_NO_THROW(model(std::make_shared<detail::Trace>(Mode::train)->root().frozen(), {full({1, 3, 2}, 0)}));
}

TEST_F(KerasFaults, WeightsThatDoNotFitAreNamed) {
  EXPECT_TRUE(rejects(loading("images-3.16.keras", R"("kernel_size": [2, 3])", R"("kernel_size": [3, 3])"),
                      {"'conv2d/kernel' is stored as [2, 3, 2, 4]", "needs [3, 3, 2, 4]"}));
  EXPECT_TRUE(rejects(loading("images-3.16.keras", R"("use_bias": true)", R"("use_bias": false)"),
                      {"'conv2d' has a weight too many"}));
  EXPECT_TRUE(rejects(loading("recurrent-3.16.keras", R"("use_bias": false)", R"("use_bias": true)"),
                      {"forward/bias' is missing"}));
}

TEST_F(KerasFaults, AbsurdSizesAreRefusedBeforeAnyIsAllocated) {
  EXPECT_TRUE(rejects(loading("operators-3.16.keras", R"("units": 3)", R"("units": 1000000000000)"),
                      {"'dense/kernel'", "too large"}));
  EXPECT_TRUE(rejects(loading("recurrent-3.16.keras", R"("input_dim": 7)", R"("input_dim": 1000000000)"),
                      {"stored as [7, 3]"}));
  EXPECT_TRUE(rejects(loading("images-3.16.keras", R"("size": [2, 3])", R"("size": [60000, 60000])"),
                      {"'up_sampling2d'", "too large"}));
  EXPECT_TRUE(rejects(loading("images-3.16.keras", "[null, 5, 6, 4]", "[null, 5000000000, 6000000000, 4]"),
                      {"5000000000"}));
  EXPECT_TRUE(rejects(
      loading("images-3.16.keras", "[null, 5, 6, 4]", std::string(5000, '[') + std::string(5000, ']')),
      {"nested"}));
}

TEST_F(KerasFaults, OtherVersionsAreRefused) {
  EXPECT_TRUE(rejects([&] { KerasModel(edited("images-3.16.keras", "metadata.json", "3.16", "4.0")); },
                      {"'4.0", "Keras 2 and 3"}));
}

TEST_F(KerasFaults, AWrongInputShapeNamesTheInput) {
  const Predictor predictor = Predictor::load(keras_fixture("any_length-3.16.keras"));
  EXPECT_TRUE(rejects([&] { predictor.predict(as_dataset({Array(DType::float32, {1, 4, 3})})); },
                      {"x0", "[4, 3]", "[-1, 2]"}));
  EXPECT_TRUE(rejects([&] { predictor.predict(as_dataset({Array(DType::float32, {1, 1, 2})})); },
                      {"'filters'", "does not fit"}));
}

TEST_F(KerasFaults, ACutOrDamagedFileIsRefused) {
  for (const std::string fixture : {"nested-3.16.keras", "nested-2.22.h5"}) {
    const std::string whole = read_text(keras_fixture(fixture));
    for (const std::size_t size :
         {std::size_t{0}, std::size_t{3}, std::size_t{100}, whole.size() / 2, whole.size() - 30})
      EXPECT_TRUE(rejects([&] { Predictor::load(folder_.write(fixture, whole.substr(0, size))); },
                          {fixture, "cut short"}));
  }
  std::string flipped = read_text(keras_fixture("nested-3.16.keras"));
  flipped[flipped.size() - 2000] ^= 1;
  EXPECT_TRUE(rejects([&] { Predictor::load(folder_.write("model.keras", flipped)); },
                      {"model.weights.h5 is damaged"}));
}

}  // namespace
}  // namespace lockstep::test
