// Any graph of cuDNN's products, reductions, reshapes and point-wise operations, one by one. It knows nothing
// of attention, so it shows whether the module's formulas are right.

#include <algorithm>

#include "cudnn_operations.h"

namespace stand_in {
namespace {

using Index = std::array<std::int64_t, 4>;

struct Operation {
  cudnnBackendDescriptorType_t type;
  std::vector<Tensor> operands;
  Tensor output;
  std::int64_t mode = 0, axis = 0;
};

Operation operation_of(const Descriptor& given, const Addresses& addresses) {
  const auto tensor = [&](Attribute name) { return Tensor(given[name], addresses); };
#define OF(name) CUDNN_ATTR_OPERATION_##name
  switch (given.type) {
    case CUDNN_BACKEND_OPERATION_MATMUL_DESCRIPTOR:
      return {given.type, {tensor(OF(MATMUL_ADESC)), tensor(OF(MATMUL_BDESC))}, tensor(OF(MATMUL_CDESC))};
    case CUDNN_BACKEND_OPERATION_RESHAPE_DESCRIPTOR:
      return {given.type, {tensor(OF(RESHAPE_XDESC))}, tensor(OF(RESHAPE_YDESC))};
    case CUDNN_BACKEND_OPERATION_REDUCTION_DESCRIPTOR:
      return {given.type,
              {tensor(OF(REDUCTION_XDESC))},
              tensor(OF(REDUCTION_YDESC)),
              given[OF(REDUCTION_DESC)].number(CUDNN_ATTR_REDUCTION_OPERATOR)};
    default: break;
  }
  const Descriptor& function = given[OF(POINTWISE_PW_DESCRIPTOR)];
  Operation pointwise{
      given.type, {}, tensor(OF(POINTWISE_YDESC)), function.number(CUDNN_ATTR_POINTWISE_MODE)};
  for (const Attribute name : {OF(POINTWISE_XDESC), OF(POINTWISE_BDESC), OF(POINTWISE_TDESC)}) {
    if (given.values.contains(name)) pointwise.operands.push_back(tensor(name));
  }
#undef OF
  if (pointwise.mode == CUDNN_POINTWISE_GEN_INDEX)
    pointwise.axis = function.number(CUDNN_ATTR_POINTWISE_AXIS);
  return pointwise;
}

class Interpreter {
 public:
  /// A tensor of one element is given by value, from the host.
  explicit Interpreter(std::vector<Operation> operations) : operations_(std::move(operations)) {
    for (const Operation& operation : operations_) {
      for (const Tensor& operand : operation.operands) {
        if (operand.size() == 1 && operand.values.data != nullptr)
          values_[operand.id] = {operand.values.get(0)};
      }
    }
  }

  void operator()() const { Interpreter(*this).run(); }

 private:
  void run() {
    for (const Operation& operation : operations_) {
      for (const Tensor& operand : operation.operands) load(operand);
      const Tensor& output = operation.output;
      const Numbers& dims = output.dims;
      std::vector<double> results(output.size());
      for (std::int64_t at = 0; at < output.size(); ++at) {
        const Index index = {at / dims[3] / dims[2] / dims[1], at / dims[3] / dims[2] % dims[1],
                             at / dims[3] % dims[2], at % dims[3]};
        const std::int64_t place = output.at(index[0], index[1], index[2], index[3]);
        const auto result = static_cast<float>(element(operation, index, place));
        results[place] = output.type == CUDNN_DATA_BFLOAT16 ? rounded(result, 7) : result;
      }
      if (output.values.data != nullptr) output.use(Access::write);
      for (std::int64_t at = 0; output.values.data != nullptr && at < output.size(); ++at)
        output.values.set(at, results[at]);
      values_[output.id] = std::move(results);
    }
  }

  void load(const Tensor& tensor) {
    if (values_.contains(tensor.id)) return;
    tensor.use(Access::read);
    for (std::int64_t at = 0; at < tensor.size(); ++at) values_[tensor.id].push_back(tensor.values.get(at));
  }

  double element(const Operation& operation, const Index& index, std::int64_t place) const {
    const auto of = [&](std::size_t operand, std::int64_t row, std::int64_t column) {
      const Tensor& tensor = operation.operands.at(operand);
      return values_.at(tensor.id)[tensor.at(index[0], index[1], row, column)];
    };
    const std::int64_t terms = operation.operands[0].dims[3];
    double total = operation.mode == CUDNN_REDUCE_TENSOR_MAX ? -HUGE_VAL : 0;
    switch (operation.type) {
      case CUDNN_BACKEND_OPERATION_RESHAPE_DESCRIPTOR: return values_.at(operation.operands[0].id)[place];
      case CUDNN_BACKEND_OPERATION_MATMUL_DESCRIPTOR:
        if (terms != operation.operands[1].dims[2])
          throw Violation("the factors of a product do not go together");
        for (std::int64_t k = 0; k < terms; ++k) total += of(0, index[2], k) * of(1, k, index[3]);
        return total;
      case CUDNN_BACKEND_OPERATION_REDUCTION_DESCRIPTOR:
        for (std::int64_t k = 0; k < terms; ++k)
          total = operation.mode == CUDNN_REDUCE_TENSOR_MAX ? std::max(total, of(0, index[2], k))
                                                            : total + of(0, index[2], k);
        return total;
      default: break;
    }
    const auto x = [&](std::size_t operand) { return of(operand, index[2], index[3]); };
    switch (operation.mode) {
      case CUDNN_POINTWISE_ADD: return x(0) + x(1);
      case CUDNN_POINTWISE_SUB: return x(0) - x(1);
      case CUDNN_POINTWISE_MUL: return x(0) * x(1);
      case CUDNN_POINTWISE_DIV: return x(0) / x(1);
      case CUDNN_POINTWISE_EXP: return std::exp(x(0));
      case CUDNN_POINTWISE_LOG: return std::log(x(0));
      case CUDNN_POINTWISE_GEN_INDEX: return static_cast<double>(index.at(operation.axis));
      case CUDNN_POINTWISE_CMP_GE: return x(0) >= x(1) ? 1 : 0;
      case CUDNN_POINTWISE_BINARY_SELECT: return x(2) != 0 ? x(0) : x(1);
      default: throw Violation("an unknown point-wise operation");
    }
  }

  std::vector<Operation> operations_;
  std::map<std::int64_t, std::vector<double>> values_;  ///< by id, laid out by the tensor's strides
};

}  // namespace

std::function<void()> formulas(const Numbers& operations, const Addresses& addresses) {
  std::vector<Operation> all;
  for (const std::int64_t operation : operations)
    all.push_back(operation_of(*std::bit_cast<const Descriptor*>(operation), addresses));
  return Interpreter(std::move(all));
}

}  // namespace stand_in
