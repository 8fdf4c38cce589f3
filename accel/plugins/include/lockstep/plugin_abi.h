/* The C interface between Lockstep and a shared library of ops. The library links nothing of Lockstep's.
 *
 * A version of this interface never changes, and every later Lockstep loads it. */
#ifndef LOCKSTEP_PLUGIN_ABI_H
#define LOCKSTEP_PLUGIN_ABI_H

/* NOLINTBEGIN(modernize-*,performance-enum-size,readability-identifier-naming): this is C. */
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define LOCKSTEP_PLUGIN_ABI 1
#define LOCKSTEP_MAX_RANK 8

enum LockstepDtype {
  LOCKSTEP_FLOAT32 = 1,
  LOCKSTEP_FLOAT64 = 2,
  LOCKSTEP_INT32 = 3,
  LOCKSTEP_INT64 = 4,
  LOCKSTEP_UINT8 = 5,
  LOCKSTEP_BOOL = 6
};

enum LockstepKind { LOCKSTEP_INTEGER = 1, LOCKSTEP_NUMBER = 2, LOCKSTEP_TEXT = 3 };

/* Dense, row-major and in host memory. A shape rule gets no data, and there a size of -k stands for k times
 * the batch size. The rule is called again with each rank's real sizes, so it must take a batch size from an
 * input. In a kernel every size is known, and may be 0 on a rank that has no rows. */
typedef struct LockstepTensor {
  int32_t dtype; /* a LockstepDtype */
  int32_t rank;
  int64_t dims[LOCKSTEP_MAX_RANK];
  void* data;
} LockstepTensor;

typedef struct LockstepAttribute {
  const char* name;
  int32_t kind;             /* a LockstepKind */
  const char* default_text; /* as it would be written in a job; NULL if the attribute is required */
} LockstepAttribute;

/* Only the member of the attribute's kind is set. */
typedef struct LockstepValue {
  int64_t integer;
  double number;
  const char* text;
} LockstepValue;

/* It lasts until the function that got it returns. */
typedef struct LockstepCall {
  const struct LockstepOp* op;
  const LockstepValue* attributes; /* in the order in which the op lists them */
  const LockstepTensor* inputs;
  LockstepTensor* outputs;
} LockstepCall;

/* Each function returns NULL, or a message that lasts until the thread's next call. Several threads may call
 * them at once. The results must depend on the arguments alone. */
typedef struct LockstepOp {
  const char* name;
  int32_t input_count;
  int32_t output_count;
  int32_t attribute_count;
  const LockstepAttribute* attributes;
  /* Not 0 if each row of the outputs depends on no other row of the batch, nor on the number of rows. Each
   * rank then computes its own rows. Otherwise the op is given the whole batch. */
  int32_t rows_are_independent;
  void* context; /* the library's own, for functions that serve several ops */

  /* Sets the dtype, rank and sizes of each output. */
  const char* (*shape)(const LockstepCall* call);
  /* Fills the outputs, which arrive as zeros. */
  const char* (*kernel)(const LockstepCall* call);
  /* May be NULL. Given the gradients of the outputs, it fills that of one real-valued input, which arrives as
   * zeros. `call` has the inputs and outputs of the forward pass, and none of them may be written. */
  const char* (*gradient)(const LockstepCall* call, const LockstepTensor* output_gradients, int32_t input,
                          LockstepTensor* input_gradient);
} LockstepOp;

typedef struct LockstepOpLibrary {
  int32_t abi; /* LOCKSTEP_PLUGIN_ABI; it comes first in every version */
  int32_t op_count;
  const LockstepOp* ops;
} LockstepOpLibrary;

/* The one function that a library defines. Its result must last as long as the process. */
__attribute__((visibility("default"))) const LockstepOpLibrary* lockstep_op_library(void);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*,performance-enum-size,readability-identifier-naming) */

#endif
