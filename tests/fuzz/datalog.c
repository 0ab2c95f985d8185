// Datalog text in both syntaxes, through the parser, the planner and the making of kernels.
#include "fuzz.h"
#include "queries.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static query q;
  diag error;
  char *text = fuzz_text(data, size);
  // An input may name any file; here it keeps to the examples' folder.
  for (int is_logiql = 0; is_logiql < 2 && !strstr(text, "filename"); is_logiql++) {
    fuzz_open_query(&q, NULL);
    query_run_datalog(&q, "input", text, size, is_logiql, &error);
    query_close(&q);
  }
  free(text);
  return 0;
}
