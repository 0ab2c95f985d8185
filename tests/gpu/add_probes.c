// add_probes FILE.ptx PROBE...: prints the module with those of Margay's own probes in it.
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "ptx/counters/counters.h"

enum { MOST_PROBES = 4, MOST_BYTES = 1 << 28, H100 = 90 };

int main(int argc, char **argv) {
  if (argc < 2 || argc > 2 + MOST_PROBES) return 2;
  ptx_text probes[MOST_PROBES], unit = {.name = argv[1]};
  for (int i = 2; i < argc; i++) probes[i - 2] = ptx_builtin_probe(argv[i], strlen(argv[i]));
  ptx_probe_request request = {probes, (size_t)argc - 2, NULL, &(map){0}, H100};
  ptx_counters counters = {0};
  diag error;
  unit.text = file_read(argv[1], MOST_BYTES, &unit.length, &error);
  ptx_module *source = unit.text ? ptx_module_open(&unit, 1, &error) : NULL;
  ptx_module *probed = source ? ptx_add_probes(source, &request, &counters, &error) : NULL;
  fputs(probed ? ptx_module_unit(probed, 0)->text : error.text, probed ? stdout : stderr);
  int status = !probed;
  ptx_module_close(probed);
  ptx_module_close(source);
  arena_free(&counters.arena);
  free((char *)unit.text);
  return status;
}
