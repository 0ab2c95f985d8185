// The names of the kinds, for the command line and the report.
#include <string.h>

#include "check/check.h"

const check_kind_info check_kinds[CHECK_KIND_COUNT] = {
    [CHECK_OUT_OF_BOUNDS] = {"out-of-bounds", "An access outside its allocation or array"},
    [CHECK_MISALIGNED] = {"misaligned", "An access whose address is not a multiple of its size"},
    [CHECK_USE_AFTER_FREE] = {"use-after-free", "Memory used, or freed again, after it was freed"},
    [CHECK_HOST_POINTER] = {"host-pointer",
                            "Pageable memory in a kernel, or device memory on the host"},
    [CHECK_LEAK] = {"leak", "Memory that was never freed"},
    [CHECK_UNINITIALIZED] = {"uninitialized",
                             "A branch, address or result that depends on unwritten memory"},
    [CHECK_RACE] = {"race", "Two accesses, at least one a write, that nothing puts in order"},
    [CHECK_BARRIER] = {"barrier", "A divergent barrier, a wrong member mask or a deadlock"},
};

bool check_read_kind(const char *name, size_t length, check_kind *kind, diag *error) {
  char known[256], *end = known;
  for (*kind = 0; *kind < CHECK_KIND_COUNT; ++*kind) {
    const char *own = check_kinds[*kind].name;
    if (strlen(own) == length && memcmp(own, name, length) == 0) return true;
    end = stpcpy(stpcpy(end, *kind ? ", " : ""), own);
  }
  return diag_fail(error, "unknown kind '%.*s'; the kinds are %s", (int)MIN_OF(length, 100), name,
                   known);
}
