// The kernel for a stage of a stream.
#include <string.h>

#include "plan/emit/skeleton.h"
#include "plan/emit/unit.h"

// The lines that the ports add at each point of the skeleton.
typedef struct window_parts {
  plan_text parameters, tiles, first_fetches, loads, fetches, results, windows, keeps, stores;
  uint32_t offsets[2];
} window_parts;

static void add_port(plan_printer *p, const plan_windowed *stage, const plan_port *port,
                     window_parts *w) {
  arena *a = p->arena;
  bool is_written = port->var->is_written, prefetches = stage->tiles > 1;
  const char *layout =
      plan_format(a, "%u, %u, %u, %u, %u, %s", port->step, port->span, port->pad, stage->workers,
                  stage->threads, stage->is_coalesced ? "true" : "false");
  const char *const holes[] = {"name",   plan_bind(p, port->var, port->var->name),
                               "type",   port->var->type->name,
                               "const",  is_written ? "" : "const ",
                               "step",   plan_format(a, "%u", port->step),
                               "layout", layout,
                               "offset", plan_format(a, "%u", w->offsets[is_written]),
                               NULL};
#define ADD(part, section) plan_write(a, &w->part, "%s", plan_fill_from(a, true, section, holes))
  plan_write(a, &w->parameters, "%s%s *__restrict %s_all, ", holes[5], holes[3], holes[1]);
  if (!port->is_staged) {
    ADD(windows, "direct window");
    return;
  }
  w->offsets[is_written] += plan_port_words(port, stage->workers);
  ADD(tiles, "window tile");
  if (is_written) {
    ADD(results, "window result");
    ADD(keeps, "window keep");
    ADD(stores, "window store");
    return;
  }
  if (prefetches) ADD(first_fetches, "window first fetch");
  if (prefetches) ADD(fetches, "window fetch");
  ADD(loads, prefetches ? "window put" : "window load");
  ADD(windows, port->span > port->step && port->pad ? "padded window" : "staged window");
#undef ADD
}

static const char *kernel_text(arena *a, const plan_windowed *stage, const char *name) {
  plan_printer p = {.arena = a, .is_cuda = true};
  window_parts w = {0};
  VEC_EACH (port, &stage->ports) add_port(&p, stage, port, &w);
  const char *part = stage->part ? plan_bind(&p, stage->part, stage->part->name) : "";
  const char *section = stage->part         ? "split stream"
                        : stage->tile_words ? "staged stream"
                                            : "direct stream";
  const char *outputs = !w.keeps.count
                            ? ""
                            : PLAN_FILL(&p, "window outputs", "keeps", plan_string(a, w.keeps),
                                        "stores", plan_string(a, w.stores));
#define NUMBER(field) #field, plan_format(a, "%u", stage->field)
#define LINES(field) #field, plan_string(a, w.field)
  return PLAN_FILL(&p, section, "name", name, "part", part, "outputs", outputs, "item",
                   plan_print_block(&p, stage->item), NUMBER(parts), NUMBER(workers),
                   NUMBER(threads), NUMBER(tile_words), LINES(parameters), LINES(tiles),
                   LINES(first_fetches), LINES(loads), LINES(fetches), LINES(results),
                   LINES(windows));
}

// The branches of a split-join are often alike, and each kernel can take seconds to compile.
const char *plan_unit_kernel(plan_unit *u, const plan_windowed *stage) {
  arena *a = u->arena;
  const char *nameless = kernel_text(a, stage, "");
  uintptr_t *name = map_insert(a, &u->kernels, nameless, strlen(nameless));
  if (*name) return (const char *)*name;
  *name = (uintptr_t)stage->name;
  plan_write(a, &u->text, "// %s\n// %s\n%s\n", stage->comment, plan_window_species(a, stage),
             kernel_text(a, stage, stage->name));
  return stage->name;
}
