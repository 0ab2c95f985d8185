// SQL text through the binder, the planner and the making of kernels.
#include "fuzz.h"
#include "queries.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static query q;
  diag error;
  char *text = fuzz_text(data, size);
  fuzz_open_query(&q, NULL);
  query_run_sql(&q, "input", text, size, &error);
  query_close(&q);
  free(text);
  return 0;
}
