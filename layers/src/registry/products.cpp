// Layers of general products: einsum_dense, dot, and the unit_normalization that makes a dot a cosine.

#include <map>

#include "registry/layer_types.h"

namespace lockstep::detail::inline liblayers {
namespace {

Tensor of_unit_length(const Tensor& x, const Axes& axes, double least_length) {
  return x * rsqrt(maximum(sum(square(x), axes, true), least_length * least_length));
}

/// The letters of "x,kernel->result", with an ellipsis spelt out.
struct Subscripts {
  Subscripts(std::string equation, std::int64_t rank) {
    std::erase(equation, ' ');
    const std::size_t comma = equation.find(','), arrow = equation.find("->");
    if (comma == std::string::npos || arrow == std::string::npos || arrow < comma)
      reject("expected an equation such as abc,cd->abd, found '", equation, '\'');
    x = equation.substr(0, comma);
    kernel = equation.substr(comma + 1, arrow - comma - 1);
    result = equation.substr(arrow + 2);
    for (char letter = 'A'; letter <= 'Z' && std::ssize(elided) + std::ssize(x) - 3 < rank; ++letter) {
      if (x.find("...") != std::string::npos && equation.find(letter) == std::string::npos) elided += letter;
    }
    for (std::string* term : {&x, &result}) {
      if (const std::size_t dots = term->find("..."); dots != std::string::npos)
        term->replace(dots, 3, elided);
    }
    if (std::ssize(x) != rank)
      reject("the equation '", equation, "' does not fit an input of ", rank, " axes");
  }

  std::string x, kernel, result, elided;
};

/// The size of each letter. `output_shape` leaves out the batch and an ellipsis.
std::map<char, Dim> sizes_of_letters(const Subscripts& letters, const Tensor& x, const Dims& output_shape) {
  std::string stated = letters.result;
  std::erase_if(stated, [&](char letter) { return letters.elided.find(letter) != std::string::npos; });
  if (output_shape.size() > stated.size()) reject("the output_shape ", output_shape, " has too many axes");
  std::map<char, Dim> sizes;
  for (std::int64_t axis = 0; const char letter : letters.x) sizes[letter] = x.dim(axis++);
  for (std::size_t at = stated.size() - output_shape.size(); const std::int64_t size : output_shape) {
    const char letter = stated[at++];
    if (size > 0 && sizes.try_emplace(letter, size).first->second != Dim(size))
      reject("the output_shape ", output_shape, " does not go with an input of ", x.shape());
  }
  for (const char letter : letters.kernel + letters.result) {
    if (!sizes.contains(letter))
      reject("neither the input nor output_shape gives the size of '", letter, '\'');
  }
  return sizes;
}

LayerOutputs einsum_dense(const LayerCall& call) {
  return LayerCall::without_mask(call.run([&](const Scope& own) {
    const Tensor x = cast(call.input(), own.float_type());
    const Subscripts letters(call["equation"].text(), x.rank());
    const std::map<char, Dim> sizes = sizes_of_letters(letters, x, call["output_shape"].integers());
    Shape shape;
    for (const char letter : letters.kernel) shape.push_back(sizes.at(letter));
    const Tensor y =
        einsum(cat(letters.x, ',', letters.kernel, "->", letters.result),
               {x, weight(own, "kernel", shape, call.initializer("kernel"), call.regularizer("kernel"))});
    if (!call["bias_axes"]) return call.activation()(y);
    const std::string biased = call["bias_axes"].text();
    if (biased.empty() || biased.find_first_not_of(letters.result) != std::string::npos)
      reject("the bias_axes '", biased, "' are not among those of the result");
    shape.clear();
    for (const char letter : letters.result.substr(letters.result.find_first_of(biased)))
      shape.push_back(biased.find(letter) == std::string::npos ? 1 : sizes.at(letter));
    return call.activation()(y +
                             weight(own, "bias", shape, call.initializer("bias"), call.regularizer("bias")));
  }));
}

LayerOutputs dot(const LayerCall& call) {
  call.require_inputs(2, 2);
  return LayerCall::without_mask(call.run([&](const Scope& own) {
    const Dims axes = call["axes"].integers();
    Tensors operands;
    std::array<std::string, 2> terms;
    std::string result = "b";
    for (const int side : {0, 1}) {
      const Tensor x = cast(call.inputs[side].tensor, own.float_type());
      const std::int64_t summed = resolve_axis(side == 0 ? axes.front() : axes.back(), x.shape());
      if (summed == 0) reject("expected axes after the batch's, found ", axes);
      operands.push_back(call["normalize"].boolean() ? of_unit_length(x, {summed}, 1e-6) : x);
      terms[side] = "b";
      for (std::int64_t axis = 1; axis < x.rank(); ++axis)
        terms[side] += axis == summed ? 'a' : (result += static_cast<char>('b' + result.size())).back();
    }
    const Tensor y = einsum(cat(terms[0], ',', terms[1], "->", result), operands);
    return y.rank() == 1 ? expand_dims(y, 1) : y;
  }));
}

}  // namespace

LayerTypes product_layers() {
  using schema::required;
  const schema::Fields einsum_fields = {
      required("equation", schema::text(), "Of the input and the kernel, such as abc,cd->abd."),
      required("output_shape", one_or_more(schema::integer().at_least(-1)),
               "Without the batch or an ellipsis; -1 for a size that the input gives."),
      schema::optional("bias_axes", schema::text(), "The letters of the result that have a bias."),
      activation_field()};
  return {
      {{"einsum_dense", with_weight(with_weight(einsum_fields, "kernel", "glorot_uniform"), "bias", "zeros")},
       einsum_dense},
      {{"dot",
        {required("axes", schema::either({schema::integer(), schema::list(schema::integer()).sized(2, 2)}),
                  "The axis to sum over, or that of each input."),
         switch_field("normalize", false, "Whether to give the cosine.")}},
       dot},
      {{"unit_normalization",
        {schema::defaulted("axis", one_or_more(schema::integer()), "-1", "The axes of one vector.")}},
       [](const LayerCall& call) {
         return call.with_mask(
             call.apply([&](const Tensor& x) { return of_unit_length(x, call["axis"].integers(), 1e-12); }));
       }}};
}

}  // namespace lockstep::detail::inline liblayers
