// The StreamIt compiler. It reads a program into a graph, schedules that, cuts it into parts for
// the host and for a device, and has plan/ print and run them.
#pragma once

#include <setjmp.h>

#include "base/diag.h"
#include "base/map.h"
#include "plan/emit/unit.h"

enum {
  STREAM_MOST_SOURCE_BYTES = 16 << 20,
  STREAM_MOST_NESTING = 256,     // of brackets and statements, and of streams
  STREAM_MOST_HEIGHT = 2000,     // of an expression's tree
  STREAM_MOST_DEPTH = 2500,      // of all those together, through calls and streams
  STREAM_MOST_NODES = 100000,    // filters, splitters and joiners
  STREAM_MOST_BRANCHES = 2000,   // of a split-join
  STREAM_MOST_WORDS = 1 << 26,   // in an array, or through a channel in one iteration
  STREAM_MOST_CELLS = 1 << 27,   // in all arrays
  STREAM_MOST_LOWERED = 1 << 22, // statements and expressions, over all filters
  STREAM_MOST_STEPS = 1 << 29,   // of the code that runs while compiling
};

// What lasts for one compilation. Functions that take it report a failure by jumping to `escape`.
typedef struct stream_compiler {
  arena *arena;
  const char *file;
  diag *error;
  jmp_buf escape;
  VEC(const char *) strings; // that the program prints
  plan_text printed;         // by code that has run while compiling
  map filters;               // by the hash of their code, so that equal ones share it
  uint64_t cells, lowered, steps, trial_steps;
  uint32_t depth;
} stream_compiler;

_Noreturn void stream_fail(stream_compiler *c, uint32_t line, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

// What a program can do wrong while it runs. Code reports it as a site: a line and one of these.
typedef enum stream_fault {
  STREAM_INDEX = 1,
  STREAM_PEEKS,
  STREAM_POPS,
  STREAM_PUSHES,
  STREAM_FEW_PUSHES,
  STREAM_DIVIDES,
  STREAM_FAULTS
} stream_fault;

// Returns false.
bool stream_describe_fault(const char *file, const plan_fault *fault, diag *error);

// How `print` writes a value. That of a string is its number in the compiler's list.
typedef enum stream_shown {
  STREAM_SHOW_STRING,
  STREAM_SHOW_BOOLEAN,
  STREAM_SHOW_INT,
  STREAM_SHOW_FLOAT,
  STREAM_SHOW_IMAGINARY
} stream_shown;

enum { STREAM_NUMBER_BYTES = 32 };
// `bits` holds the value, or a float's bits. The result may be in `room`.
const char *stream_show(const stream_compiler *c, stream_shown how, int32_t bits,
                        char room[STREAM_NUMBER_BYTES]);
