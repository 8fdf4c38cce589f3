#include "mpi_reductions.h"

#include <cmath>

#include "mpi_handles.h"

namespace lockstep::detail::inline libdistributed {
namespace {

// NOLINTBEGIN(readability-non-const-parameter): MPI fixes the signature.

/// MPI_MAX keeps or drops a NaN by the order of its operands, which differs between ranks.
template <class T>
void max_keeping_nan(void* from, void* into, int* count, MPI_Datatype*) {
  const auto* a = static_cast<const T*>(from);
  auto* b = static_cast<T*>(into);
  for (int i = 0; i < *count; ++i) b[i] = a[i] > b[i] || std::isnan(a[i]) ? a[i] : b[i];
}

template <class T>
void merge_triples(void* from, void* into, int* count, MPI_Datatype*) {
  merge_moments(static_cast<const std::byte*>(from), static_cast<std::byte*>(into), *count, dtype_of<T>());
}

// NOLINTEND(readability-non-const-parameter)

/// Declared non-commutative, so that every rank combines in rank order and gets the same bits.
MPI_Op ordered_op(MPI_User_function* function) {
  MPI_Op op = MPI_OP_NULL;
  check(MPI_Op_create(function, /*commute=*/0, &op), "MPI_Op_create");
  return op;
}

/// MPI splits a long message between items, never inside one.
MPI_Datatype triple_of(MPI_Datatype element) {
  MPI_Datatype triple = MPI_DATATYPE_NULL;
  check(MPI_Type_contiguous(3, element, &triple), "MPI_Type_contiguous");
  check(MPI_Type_commit(&triple), "MPI_Type_commit");
  return triple;
}

template <class T>
MpiReduction floating(MPI_Datatype type, Combiner combiner) {
  if (combiner == Combiner::sum) return {type, MPI_SUM};
  static const MpiReduction max{type, ordered_op(max_keeping_nan<T>)};
  static const MpiReduction moments{triple_of(type), ordered_op(merge_triples<T>)};
  return combiner == Combiner::max ? max : moments;
}

}  // namespace

MpiReduction reduction_of(DType dtype, Combiner combiner) {
  MPI_Op op = combiner == Combiner::sum ? MPI_SUM : MPI_MAX;
  switch (dtype) {
    case DType::float32: return floating<float>(MPI_FLOAT, combiner);
    case DType::float64: return floating<double>(MPI_DOUBLE, combiner);
    case DType::int32: return {MPI_INT32_T, op};
    case DType::int64: return {MPI_INT64_T, op};
    case DType::uint8: return {MPI_UINT8_T, op};
    case DType::boolean: return {MPI_C_BOOL, MPI_LOR};
    default: fail("ranks do not reduce ", dtype);  // the 16-bit types are widened first
  }
}

}  // namespace lockstep::detail::inline libdistributed
