// The ops in which a thread finds or makes one element of the result.

#include <numeric>

#include "cuda/steps/steps.h"
#include "lockstep/detail/ops/random.h"
#include "lockstep/detail/ops/transpose.h"

namespace lockstep::detail::inline libaccel::cuda {
namespace {

/// Code that splits element i of the result into [outer, at, inner] around the axis.
Code around_axis(const AxisSplit& result) {
  Code code;
  code.line("const Index outer = i / ", result.extent * result.inner, ", at = i / ", result.inner, " % ",
            result.extent, ", inner = i % ", result.inner, ';');
  return code;
}

void for_each_output(StepBuilder& step, Code code) {
  step.for_each(elements_of(step.node().output(0)), std::move(code));
}

}  // namespace

std::int64_t axis_of(const Node& node) {
  std::int64_t axis = 0;
  node.op->attributes().get("axis", axis);
  return axis;
}

AxisSplit split_of(const Tensor& tensor, std::int64_t axis) {
  return split_around(dims_of(tensor.shape()), axis);
}

void fill(StepBuilder& step, const Tensor& output, const std::string& value) {
  step.for_each(elements_of(output), Code().line(step.write(output), "[i] = ", value, ';'));
}

void transpose(StepBuilder& step) {
  const Node& node = step.node();
  const Dims dims = dims_of(node.inputs[0].shape());
  if (dims.size() == 2) return transpose_matrix(step, step.input(0), step.output(), dims[0], dims[1]);
  const Dims result = dims_of(node.types[0].shape);
  const Strides strides = node.op_as<Transpose>()->input_strides(dims);
  const bool keeps_rows = !result.empty() && strides[result.size() - 1] == 1 && result.back() == dims.back();
  const std::int64_t width = keeps_rows ? pack_width(result.back(), size_of(node.types[0].dtype)) : 1;
  step.for_each(element_count(result) / width,
                Code()
                    .line("const Index at = i * ", width, ';')
                    .line("store(", step.output(), " + at, load<", width, ">(", step.input(0), " + ",
                          offset_of("at", result, strides), "));"));
}

void transpose_matrix(StepBuilder& step, const Argument& from, const Argument& to, std::int64_t rows,
                      std::int64_t columns) {
  constexpr std::int64_t kSide = 32;
  step.launch(ceil_div(rows, kSide) * ceil_div(columns, kSide),
              Code().line("transpose_tile<", kSide, ">(block, ", from, ", ", to, ", ", number(rows), ", ",
                          number(columns), ");"));
}

void move_blocks(StepBuilder& step) {
  const Node& node = step.node();
  const std::int64_t axis = axis_of(node);
  const AxisSplit result = split_of(node.output(0), axis);
  const std::vector<RowMove> moves = node.op->row_moves(node, 1);
  std::int64_t run = result.extent;
  for (const auto& [input, from, to, count] : moves)
    run = std::gcd(std::gcd(run, count),
                   std::gcd(std::gcd(from, to), split_of(node.inputs[input], axis).extent));
  const DType dtype = node.types[0].dtype;
  const std::int64_t width = pack_width(run * result.inner, size_of(dtype)),
                     row = std::max<std::int64_t>(result.extent * result.inner, 1);
  Code code;
  code.line("const Index outer = i * ", width, " / ", row, ", at = i * ", width, " % ", row, ';');
  code.line("Pack<", type_name(dtype), ", ", width, "> pack{};");
  for (const auto& [input, from, to, count] : moves) {
    if (count == 0) continue;
    const Tensor& source = node.inputs[input];
    code.line("if (at >= ", to * result.inner, " && at < ", (to + count) * result.inner, ") pack = load<",
              width, ">(", step.read(source), " + (outer * ", split_of(source, axis).extent * result.inner,
              " + at + ", (from - to) * result.inner, "));");
  }
  step.for_each(elements_of(node.output(0)) / width,
                code.line("store(", step.output(), " + i * ", width, ", pack);"));
}

void flip(StepBuilder& step) {
  const AxisSplit split = split_of(step.node().output(0), axis_of(step.node()));
  for_each_output(step, around_axis(split).line(step.output(), "[i] = ", step.input(0), "[((outer + 1) * ",
                                                split.extent, " - 1 - at) * ", split.inner, " + inner];"));
}

void argmax(StepBuilder& step) {
  const AxisSplit split = split_of(step.node().inputs[0], axis_of(step.node()));
  const std::int64_t lines = split.outer * split.inner,
                     lanes = split.inner == 1 && split.extent >= 64 ? 32 : 1;
  step.launch(ceil_div(lines * lanes, kBlockThreads),
              Code().line("argmax<", lanes, ">(thread_index<Long>(block), ", step.input(0), ", ",
                          step.output(), ", ", number(lines), ", ", split.extent, ", ", split.inner, ");"));
}

void random(StepBuilder& step) {
  const RandomDraw& op = *step.node().op_as<RandomDraw>();
  const std::int64_t count = elements_of(step.node().output(0));
  const std::int64_t pairs = count < (1 << 20) ? 1 : 8;  // a key takes as long as two pairs
  // The first pair may begin before the first element.
  step.launch(count == 0 ? 0 : ceil_div(count + 1, 2 * pairs * kBlockThreads),
              Code().line("draw<", pairs, ">(block, ", step.input(0), ", ", step.output(), ", ",
                          number(count), op.normal ? ", true, " : ", false, ", number(op.stream), ", ",
                          number(op.first_row), ", ", number(op.example_size), ");"));
}

}  // namespace lockstep::detail::inline libaccel::cuda
