// The relational engine. SQL and Datalog become one algebra; a planner improves that; and chains of
// its operators become stages of plan/, which are compiled and run one after another.
#pragma once

#include <setjmp.h>
#include <stdatomic.h>
#include <stdio.h>

#include "base/map.h"
#include "plan/emit/unit.h"
#include "plan/run/device.h"
#include "plan/text.h"
#include "query/dictionary.h"

enum {
  QUERY_MOST_SOURCE_BYTES = 16 << 20,
  QUERY_MOST_NESTING = 200,
  QUERY_MOST_NODES = 20000,      // operators in a statement
  QUERY_MOST_EXPRESSION = 50000, // operations in an expression
  QUERY_MOST_ROWS = INT32_MAX - (1 << 24),
};

enum { QUERY_FUSION = 1, QUERY_FISSION = 2 }; // what can be turned off
typedef enum query_layout {
  QUERY_AS_TABLE,
  QUERY_AS_CSV,
  QUERY_AS_JSON,
  QUERY_AS_FACTS
} query_layout;
typedef enum query_phase {
  QUERY_LOADING,
  QUERY_COMPILING,
  QUERY_PRINTING,
  QUERY_PHASES
} query_phase;

typedef struct query_script {
  const char *name, *text;
  size_t length;
} query_script;

typedef struct query {
  // The caller sets these, and zeroes the rest.
  const plan_site *site;
  const char *folder;
  unsigned without;
  uint64_t memory; // the most bytes of the device's to use; 0 for all
  query_layout layout;
  FILE *out;
  bool is_timed;
  bool only_explains; // every query, instead of running it
  atomic_bool *is_interrupted;
  plan_unit *emitted; // gets the code of every kernel; or NULL

  arena lasting;
  VEC(query_script) scripts;
  VEC(struct query_table *) tables;
  VEC(struct query_view *) views;
  struct query_machine *machine; // NULL until a device is needed

  // Of the present statement:
  arena arena;
  jmp_buf escape; // where a failure jumps to
  diag *error;
  uint64_t statement;     // its number
  uint32_t nodes, visits; // operators that have been made, and looked at
  uint32_t open_views;
  VEC(struct json_t *) trees; // that have been parsed
  double seconds[QUERY_PHASES];
} query;

// These run every statement of a text, which they copy, up to the first that fails.
bool query_run_sql(query *q, const char *name, const char *text, size_t length, diag *error);
bool query_run_datalog(query *q, const char *name, const char *text, size_t length, bool is_logiql,
                       diag *error);
// Whether the text ends with a semicolon that is outside quotes and comments.
bool query_sql_is_whole(const char *text);
void query_close(query *q);

// `at` points into a script, or is NULL.
_Noreturn void query_fail(query *q, const char *at, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
// With what is in `error` already.
_Noreturn void query_give_up(query *q);
// Returns the copy, without a byte-order mark; or NULL if it is not text.
const char *query_add_script(query *q, const char *name, const char *text, size_t length,
                             diag *error);
// Runs `action` as a statement, and cleans up after it.
bool query_attempt(query *q, void (*action)(query *q, void *context), void *context, diag *error);
