// StreamIt text through the parser, elaboration and scheduling, and what passes through the
// emitters for a CPU, a GPU and the sequential reference.
#include <stdlib.h>

#include "fuzz.h"
#include "stream/program.h"

// Any damaged loop or size would run to the real limits, which take seconds and gigabytes.
enum { SPARE = 1 << 17 };

static bool read_sparingly(stream_program *p, arena *a, const char *text, size_t size,
                           diag *error) {
  *p = (stream_program){.compiler = {a, "input", .error = error, .cells = STREAM_MOST_CELLS - SPARE,
                                     .lowered = STREAM_MOST_LOWERED - SPARE,
                                     .steps = STREAM_MOST_STEPS - 8 * SPARE}};
  if (setjmp(p->compiler.escape)) return false;
  p->graph = stream_elaborate(&p->compiler, stream_parse(&p->compiler, text, size));
  if (p->graph.nodes.count) stream_schedule(&p->graph);
  return p->graph.nodes.count;
}

// What has been read must compile.
static void compile(stream_program *p, const stream_target *target) {
  if (setjmp(p->compiler.escape)) abort();
  stream_compile(p, target);
  stream_draw(&p->graph, p->parts, p->steps);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static model_gpu gpu;
  static stream_program program;
  diag error;
  if (!gpu.title[0] && !model_gpu_read(model_gpu_text("h100"), "h100", &gpu, &error)) abort();
  const stream_target targets[] = {{0}, {.gpu = &gpu}, {.is_sequential = true}};
  arena memory = {0};
  char *text = fuzz_text(data, size);
  if (read_sparingly(&program, &memory, text, size, &error)) compile(&program, &targets[size % 3]);
  free(text);
  arena_free(&memory);
  return 0;
}
