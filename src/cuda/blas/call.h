// One call of a routine. It is read from the program's arguments, checked, copied into the stream,
// and there carried out: for each member of its batch, the operands are brought to the type of the
// arithmetic, and the family's function hands them to OpenBLAS.
#pragma once

#include <complex.h>

#include "cuda/blas/blas.h"

typedef enum blas_number {
  BLAS_TRANS,
  BLAS_TRANSB,
  BLAS_UPLO,
  BLAS_DIAG,
  BLAS_SIDE,
  BLAS_M,
  BLAS_N,
  BLAS_K,
  BLAS_KL,
  BLAS_KU,
  BLAS_BATCH,
  BLAS_GROUPS,
  BLAS_EXECUTION,
  BLAS_COMPUTE,
  BLAS_ALGO,
  BLAS_NUMBER_COUNT
} blas_number;

enum { BLAS_PLAIN, BLAS_TRANSPOSED, BLAS_CONJUGATED }; // values of BLAS_TRANS

typedef enum blas_slot {
  BLAS_A,
  BLAS_B,
  BLAS_C,
  BLAS_X,
  BLAS_Y,
  BLAS_ALPHA,
  BLAS_BETA,
  BLAS_PIVOTS,
  BLAS_RESULT,
  BLAS_SLOT_COUNT
} blas_slot;

typedef enum blas_argument_kind {
  // A blas_number.
  BLAS_IS_OPTION,
  BLAS_IS_SIZE,
  BLAS_IS_COUNT,
  BLAS_IS_SETTING,
  // The address of a blas_slot's operand.
  BLAS_IS_BUFFER,
  BLAS_IS_LIST,   // of a buffer for each member of the batch
  BLAS_IS_SCALAR, // on the host or the device, as the handle says
  BLAS_IS_REAL,   // the same, and real even in a complex routine
  BLAS_IS_INFO,   // on the host: which argument was wrong
  // Something else about it.
  BLAS_IS_LEADING,
  BLAS_IS_INCREMENT,
  BLAS_IS_STRIDE,
  BLAS_IS_TYPE,
} blas_argument_kind;

typedef enum blas_argument_id {
  BLAS_NO_ARGUMENT,
#define ARGUMENT(name, kind, target) BLAS_ARGUMENT_##name,
#include "cuda/blas/arguments.def"
#undef ARGUMENT
} blas_argument_id;

typedef struct blas_argument {
  char name[12];
  blas_argument_kind kind;
  unsigned target; // a blas_number or a blas_slot
} blas_argument;

extern const blas_argument blas_arguments[];

// A row of routines.txt. It has no pointers, so that the loader need not touch the table.
typedef struct blas_routine {
  char name[40], family[8];
  bool is_wide; // its integers have 64 bits
  uint8_t input_type, output_type, scalar_type;
  uint8_t arguments[24]; // after the handle; ends with BLAS_NO_ARGUMENT
} blas_routine;

#define BLAS_EACH_ARGUMENT(argument, routine)                                                      \
  for (const uint8_t *next_id = (routine)->arguments; *next_id; next_id++)                         \
    for (const blas_argument *argument = &blas_arguments[*next_id]; argument; argument = NULL)

bool blas_takes(const blas_routine *routine, blas_argument_id id);

// A matrix by columns. A vector has one row, and a scalar or packed triangle one column.
typedef struct blas_operand {
  const blas_argument *argument; // NULL if the routine has no such operand
  uint64_t address;
  cudaDataType type, work_type;
  int64_t rows, columns;
  int64_t step;   // between columns; a vector with a negative one is stored backwards
  int64_t stride; // between the members of a batch
  bool is_vector, is_written, is_optional, is_on_host;
  _Alignas(16) char copy[40]; // of a scalar on the host that is only read
} blas_operand;

// An operand of one member of the batch, in its work_type.
typedef struct blas_view {
  void *data;
  int step;
} blas_view;

typedef struct blas_family blas_family;

typedef struct blas_call {
  const blas_routine *routine;
  const blas_family *family;
  rt_context *context;
  cudaDataType type; // of the arithmetic: float or double, real or complex
  int64_t numbers[BLAS_NUMBER_COUNT];
  blas_operand operands[BLAS_SLOT_COUNT];
} blas_call;

enum {
  BLAS_ANY_INCX = 1, // even 0
  BLAS_ANY_INCY = 2,
  BLAS_FORGIVING = 4, // leading dimensions are not checked when there is nothing to do
  BLAS_ANY_SIZE = 8,  // a negative one is 0
  BLAS_FORWARDS = 16, // a vector is empty unless its increment is positive
};

struct blas_family {
  const char *name;
  // Sets the operands' sizes, and says which are written.
  void (*shape)(blas_call *call);
  void (*run)(const blas_call *call, blas_view *views);
  unsigned flags;
};

const blas_family *blas_family_named(const char *name);
// The scalar that, if it is zero, makes an operand unnecessary; or BLAS_SLOT_COUNT.
blas_slot blas_factor_of(const blas_call *call, blas_slot slot);

// `words` are the program's arguments, from the handle on.
blas_status blas_call_routine(const blas_routine *routine, const uint64_t *words);
// Settles the types of the arithmetic and of each operand, or refuses the mixture.
blas_status blas_choose_types(blas_call *call);
// Refuse bad arguments: the first before the operands have their shapes, and the second after.
blas_status blas_check_numbers(const blas_call *call);
blas_status blas_check_operands(const blas_call *call);
// Refuses an operand that is not all in memory that the device has.
blas_status blas_check_memory(const blas_call *call);
// Does the work of a blas_call. Called without the runtime's lock.
void blas_execute(void *argument);

// The bytes from an operand's first element to the end of its last, in one member of the batch.
uint64_t blas_extent(const blas_operand *operand);
// Makes the allocation at a device address usable by the host. Called without the runtime's lock.
void *blas_reach(uint64_t address);

// Elements

size_t blas_size_of(cudaDataType type);
bool blas_is_complex(cudaDataType type);
cudaDataType blas_real_of(cudaDataType type);
double complex blas_load(cudaDataType type, const void *elements, int64_t index);
void blas_store(cudaDataType type, void *elements, int64_t index, double complex value);
