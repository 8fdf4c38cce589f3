// The class Tensor, with Python's operators and NumPy's basic indexing.

#include "bindings.h"
#include "lockstep/evaluate.h"
#include "operands.h"

namespace lockstep::python {
namespace {

bool is_ellipsis(nb::handle item) { return item.is(nb::ellipsis()); }

Tensor without_axis(const Tensor& x, std::int64_t axis, nb::handle item) {
  std::int64_t index = 0;
  if (nb::isinstance<nb::bool_>(item) || !nb::try_cast(item, index))
    throw nb::type_error(
        "a tensor takes integers, slices, None and ... as indices; for others, use ops.gather");
  const std::int64_t size = x.dim(axis).size();
  if (index < -size || index >= size) throw nb::index_error("the index is outside the tensor");
  return squeeze(slice(x, axis, index < 0 ? index + size : index, 1), {axis});
}

Tensor indexed(Tensor x, nb::handle key) {
  const nb::tuple items = nb::isinstance<nb::tuple>(key) ? nb::borrow<nb::tuple>(key) : nb::make_tuple(key);
  std::int64_t unnamed = x.rank(), axis = 0;
  for (const nb::handle item : items) unnamed -= item.is_none() || is_ellipsis(item) ? 0 : 1;
  if (unnamed < 0) throw nb::index_error("there are more indices than the tensor has axes");
  for (const nb::handle item : items) {
    if (item.is_none()) {
      x = expand_dims(x, axis++);
    } else if (is_ellipsis(item)) {
      axis += std::exchange(unnamed, 0);
    } else if (nb::isinstance<nb::slice>(item)) {
      const auto part = [&](const char* name) {
        return nb::cast<std::optional<std::int64_t>>(item.attr(name));
      };
      const SliceRange range{part("start"), part("stop"), part("step").value_or(1)};
      if (range.start || range.stop || range.step != 1) x = strided_slice(x, axis, range);
      ++axis;
    } else {
      x = without_axis(x, axis, item);
    }
  }
  return x;
}

/// On integers, Python's & | ^ and ~ would work on bits.
Tensor truths(const Tensor& x) {
  if (x.dtype() != DType::boolean)
    throw nb::type_error("the operators & | ^ and ~ take only tensors of bool");
  return x;
}

auto on_truths(Tensor (*op)(const Tensor&, const Tensor&)) {
  return [op](const Tensor& a, const Tensor& b) { return op(truths(a), truths(b)); };
}

void bind_batch_size(nb::module_& module) {
  const auto times = [](BatchSize batch, std::int64_t factor) { return Dim::batch(batch.multiple * factor); };
  nb::class_<BatchSize>(module, "BatchSize",
                        "The global batch size in a shape, which is not known while a model is built.")
      .def(nb::init<>())
      .def("__mul__", times, nb::is_operator())
      .def("__rmul__", times, nb::is_operator())
      .def(
          "__eq__",
          [](BatchSize batch, nb::handle other) {
            return nb::isinstance<BatchSize>(other) && nb::cast<BatchSize>(other).multiple == batch.multiple;
          },
          nb::arg().none())
      .def("__hash__", [](BatchSize batch) { return batch.multiple; })
      .def("__repr__", [](BatchSize batch) { return to_string(Dim::batch(batch.multiple)); });
}

void bind_operators(nb::class_<Tensor>& tensor) {
  const auto forward = [&](const std::string& name, BinaryOp op) {
    tensor.def(("__" + name + "__").c_str(),
               [op](const Tensor& a, const TensorOrNumber& b) { return op(a, operand(b)); },
               nb::is_operator());
  };
  for (const auto& [name, op] : std::initializer_list<std::pair<std::string, BinaryOp>>{
           {"add", operator+}, {"sub", operator-}, {"mul", operator*}, {"truediv", operator/},
           {"floordiv", floor_divide}, {"mod", remainder}, {"pow", pow}}) {
    forward(name, op);
    tensor.def(("__r" + name + "__").c_str(),
               [op](const Tensor& b, const TensorOrNumber& a) { return op(operand(a), b); },
               nb::is_operator());
  }
  forward("lt", less);
  forward("le", less_equal);
  forward("gt", greater);
  forward("ge", greater_equal);
  // Python would answer False for an operand that does not fit, and that would count as 0.
  const auto compare = [](BinaryOp op) {
    return [op](const Tensor& a, nb::handle given) {
      if (TensorOrNumber b; nb::try_cast(given, b)) return op(a, operand(b));
      throw nb::type_error("a tensor compares only with a tensor or a number");
    };
  };
  tensor.def("__eq__", compare(equal), nb::sig("def __eq__(self, other: object, /) -> typing.Any"))
      .def("__ne__", compare(not_equal), nb::sig("def __ne__(self, other: object, /) -> typing.Any"))
      .def("__hash__", [](const Tensor& x) { return reinterpret_cast<std::uintptr_t>(&x); })
      .def("__neg__", [](const Tensor& x) { return -x; })
      .def("__abs__", [](const Tensor& x) { return abs(x); })
      .def("__invert__", [](const Tensor& x) { return logical_not(truths(x)); })
      .def("__and__", on_truths(logical_and), nb::is_operator())
      .def("__or__", on_truths(logical_or), nb::is_operator())
      .def("__xor__", on_truths(logical_xor), nb::is_operator())
      .def("__matmul__", [](const Tensor& a, const Tensor& b) { return matmul(a, b); }, nb::is_operator());
}

}  // namespace

void bind_tensors(nb::module_& module) {
  bind_batch_size(module);
  nb::class_<Tensor> tensor(module, "Tensor", nb::dynamic_attr(),
                            "A value in a model's graph, for the whole global batch. It holds no data.");
  tensor.def_prop_ro("dtype", &Tensor::dtype, "The name of its element type, such as 'float32'.")
      .def_prop_ro(
          "shape", [](const Tensor& x) { return nb::tuple(nb::cast(x.shape())); },
          nb::sig("def shape(self, /) -> tuple[typing.Any, ...]"), "Integers, and BATCH for the batch axis.")
      .def_prop_ro("ndim", &Tensor::rank)
      .def(
          "numpy", [](const Tensor& x) { return evaluate(x); }, ReleasesGil(),
          "Computes a tensor that is made of constants alone.")
      .def("__getitem__", indexed, nb::arg().none())
      .def("__bool__",
           [](const Tensor&) -> bool {
             throw nb::type_error(
                 "a tensor has no value while the model is built; use ops.where in place of `if`");
           })
      .def("__repr__", [](const Tensor& x) {
        return "Tensor(" + to_string(x.dtype()) + ' ' + to_string(x.shape()) + ')';
      });
  tensor.attr("__array_ufunc__") = nb::none();  // so that NumPy's scalars leave the operator to us
  bind_operators(tensor);
}

}  // namespace lockstep::python
