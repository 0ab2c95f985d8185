// Neighbouring statements of a function on their way to becoming a plan. The passes stand here in
// the order in which they run. One that gives up returns false, with the reason in the region.
#pragma once

#include "loops/source.h"
#include "plan/space.h"

// Of a parameter about which nothing is known: the side of a nest, or the length of a lone loop.
enum { LOOPS_USUAL_SIZE = 1000, LOOPS_USUAL_LENGTH = 1000000 };

// A variable or a field from outside the region, or the array that one is or points to.
typedef struct loops_outer {
  plan_var *var;
  const char *path;        // as C names it just before the region
  const char *guard;       // that the pointers on the path are not null; or NULL
  const plan_expr *length; // of an array that is declared with one, in elements
  CXCursor root;           // the variable at the start of the path
  bool is_exposed;         // a store through a pointer may change it
  bool is_read_after;
  bool is_size; // it bounds a loop
  double guess; // its likely value, or NAN
} loops_outer;

// A scalar that lives within one turn of a loop, `depth` loops deep, across an inner loop.
typedef struct loops_private {
  plan_var *var;
  uint32_t depth;
} loops_private;

// A dependence that the loop on a line carries.
typedef struct loops_obstacle {
  uint32_t line;
  const char *text;
} loops_obstacle;

typedef struct loops_region {
  plan_context *context;
  loops_source *source;
  CXCursor function;
  loops_cursors statements;
  bool is_hinted;

  plan_block block;
  VEC(loops_outer) outers;
  VEC(loops_private) privates;
  plan_space assumed; // of the parameters; the job checks it
  VEC(loops_obstacle) obstacles;
  uint32_t tries; // at a schedule, of which only the first is of the loops as written
  bool has_found_axes;
  plan job;
  const char *reason;
} loops_region;

// Makes the block. Every scalar that the region assigns is a local.
bool loops_lower(loops_region *r);
// Gives each separate life of a scalar its own local, and makes cells of those that reach outside.
bool loops_privatise(loops_region *r);
// Brings bounds and subscripts into affine form where it can.
void loops_normalise(loops_region *r);
// Gives flat arrays their rows back.
bool loops_delinearise(loops_region *r);
// Marks the parameters that are sizes, and gives the unknown ones their typical values.
void loops_guess_sizes(loops_region *r);
// Makes the job's body: stages, and the loops around them.
bool loops_schedule(loops_region *r);
// Finds which elements of each buffer are touched, and completes the job.
bool loops_find_extents(loops_region *r);

// Other statements with the region's effect, among which the schedule chooses.
typedef struct loops_variant {
  plan_block block;
  plan_vars temporaries;
  const plan_expr *applies;
} loops_variant;

// These return whether they have changed anything.
bool loops_unglue(loops_region *r, plan_block *block);
bool loops_expand(loops_region *r, loops_variant *v);
// Gives the parameters the values that the program is seen to, however small. A second call undoes
// it.
void loops_swap_guesses(loops_region *r);

// A test that runs the job, and is true if it has done the work.
const char *loops_call_text(loops_region *r);
const char *loops_explain(loops_region *r);
const char *loops_prediction(loops_region *r);

void loops_list_inputs(loops_region *r);
const char *loops_time_text(arena *a, double seconds);
bool loops_give_up(loops_region *r, const char *format, ...) __attribute__((format(printf, 2, 3)));
loops_outer *loops_outer_of(loops_region *r, const plan_var *var);

const char *loops_obstacle_at(const loops_region *r, uint32_t line);
// Whether a block of stages has one with an axis.
bool loops_is_parallel(plan_block block);
// The best stages for other statements than the region's own; none if they are too many.
plan_block loops_stages_for(loops_region *r, plan_block block);
// Whether plan_space_at says exactly when the place is reached.
bool loops_is_plain(arena *a, const plan_place *place);

// Whether a sum is at least 0 all over a place: surely, at the typical values of the parameters,
// for some values, or for none that can be named.
typedef enum loops_truth { LOOPS_NEVER, LOOPS_MAYBE, LOOPS_LIKELY, LOOPS_SURELY } loops_truth;
// Adds to `needs` what the parameters must satisfy for that.
loops_truth loops_require(loops_region *r, plan_affine sum, const plan_place *place,
                          plan_space *needs);
void loops_assume(loops_region *r, plan_space needs);
// The greatest value over a place, for a `sign` of 1, or the least, of an expression that only ever
// rises or falls with each iterator; or NULL. Tests are ignored, and loops taken to run. With
// `may_widen`, loaded values count as all that their types can hold.
const plan_expr *loops_extreme(loops_region *r, const plan_expr *e, const plan_place *place,
                               int sign, bool may_widen, plan_space *needs);
// The space without the iterators of the place's loops.
plan_space loops_shadow(plan_context *c, plan_space space, const plan_place *place);
// Drops the assignments to locals that nothing reads, and what is then empty.
plan_block loops_without_unused(arena *a, plan_block block);
