#include "stream/program.h"

enum { HUGE_SIZE = 8000 }; // of unrolled code, on which NVRTC's last optimisations can take 15 s

bool stream_read(stream_program *p, arena *a, const char *file, const char *text, size_t size,
                 diag *error) {
  *p = (stream_program){.compiler = {a, file, .error = error}};
  if (setjmp(p->compiler.escape)) return false;
  p->graph = stream_elaborate(&p->compiler, stream_parse(&p->compiler, text, size));
  if (!p->graph.nodes.count) stream_fail(&p->compiler, 1, "the program has no filters");
  stream_schedule(&p->graph);
  return true;
}

void stream_compile(stream_program *p, const stream_target *target) {
  arena *a = p->compiler.arena;
  stream_graph *g = &p->graph;
  p->parts = stream_partition(g, target);
  p->steps = ARENA_ARRAY(a, plan_step, p->parts.count);
  plan_queue **queues = ARENA_ARRAY(a, plan_queue *, g->channels.count);
  stream_emitter device = {g, target, .unit = {a, .is_cuda = true}},
                 host = {g, target, .unit = {.arena = a}};
  VEC_EACH (item, &p->parts) {
    const stream_part *part = *item;
    plan_step *step = &p->steps[part->id];
    step->kind = part->kind;
    VEC_EACH (end, &part->ends) {
      const stream_channel *channel = end->channel;
      bool is_written = channel->from == end->port;
      if (is_written)
        queues[channel->id] = plan_new_queue(a, channel->initial.items, channel->initial.count);
      VEC_PUSH(a, &step->taps,
               (plan_tap){queues[channel->id], is_written, stream_started(end->port),
                          .each = stream_each(end->port)});
    }
    if (part->kind == PLAN_KERNEL) stream_emit_kernel(&device, part, step);
    p->has_huge_kernel |=
        step->kernel && part->size > HUGE_SIZE && part->size <= PLAN_MOST_OPERATIONS;
    if (part->kind == PLAN_HOST) stream_emit_host(&host, part, step);
  }
  if (device.unit.text.count) p->cuda = plan_unit_code(&device.unit);
  if (host.unit.text.count) p->host = plan_unit_code(&host.unit);
  p->kernels_may_fail = device.may_fail;
}
