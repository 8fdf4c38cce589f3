#include "lockstep/detail/model_data.h"
#include "lockstep/detail/transforms.h"
#include "support/models.h"

namespace lockstep::test {
namespace {

/// An encoding that Lockstep does not have: the length of a text.
class TextLength final : public detail::InputEncoding {
 public:
  std::vector<data::Column> sources(const detail::ModelInput&) const override {
    return {{.name = "name", .is_text = true}};
  }
  std::string description(const detail::ModelInput&) const override { return {}; }
  detail::EncodedColumn apply(const detail::ModelInput& input, const detail::RawData& raw) const override {
    const int column = raw.index().find("name");
    const data::Source& source = *raw.dataset().source();
    Array lengths(DType::float32, {source.rows()});
    for (std::int64_t row = 0; row < source.rows(); ++row)
      lengths.set(row, static_cast<double>(source.text(column, row).size()));
    return {data::from_arrays({{input.column.name, lengths}}).source(), 0, {column}};
  }
};

TEST(InputEncodings, DataIsReadThroughAnyOfThemInTheModelsOrder) {
  const ScratchDir dir;
  dir.write("t.csv", "size,unused,name\n7,1,red bag\n9,2,hat\n");
  const detail::ModelData data =
      detail::conform(data::csv(dir / "t.csv"),
                      {{{"length"}, std::make_shared<TextLength>()},
                       {{"name", DType::int32, {3}},
                        std::make_shared<detail::WordEncoding>(detail::Vocabulary({"bag", "hat", "red"}))},
                       {{"size", DType::int64}}});
  const data::Source& source = *data.dataset.source();
  const auto values = [&](int column) {
    Array array = detail::array_for(source.columns()[column], 2);
    source.read(column, std::vector<std::int64_t>{0, 1}, array);
    return numbers(array);
  };
  ASSERT_EQ(source.columns().size(), 3U);
  EXPECT_EQ(values(0), (Numbers{7, 3}));
  EXPECT_EQ(values(1), (Numbers{3, 1, 0, 2, 0, 0}));
  EXPECT_EQ(values(2), (Numbers{7, 9}));
  EXPECT_EQ(source.columns()[2].dtype, DType::int64);
  EXPECT_TRUE(mentions(source.locate(0, 1), {"line 3", "'name'"}));
}

TEST(InputEncodings, OneThatCannotBeStoredIsRefused) {
  const detail::ModelInput input{{"length"}, std::make_shared<TextLength>()};
  EXPECT_THROW(detail::encode(input), Error);
}

TEST(InputEncodings, AFeatureMayHaveTheNameOfAnEarlierLabel) {
  const Array labels({2}, Numbers{0, 1}), features({2}, Numbers{7, 9});
  const Dataset both =
      detail::with_column_order(data::from_arrays({{"x", features}}, {{"x", labels}}), {1, 0});
  const detail::ModelData data = detail::conform(both, {{{"x", DType::float64}}});
  Array read(DType::float64, {2});
  data.dataset.source()->read(0, std::vector<std::int64_t>{0, 1}, read);
  EXPECT_EQ(numbers(read), (Numbers{7, 9}));
}

}  // namespace
}  // namespace lockstep::test
