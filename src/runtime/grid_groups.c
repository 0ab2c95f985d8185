#include "runtime/grid_groups.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/runtime.h"

// A grid's handle is the address of its workspace, which only a cooperative launch has. One thread
// of each block adds to the word at offset 4: the first block adds what makes the sum 2^31, so the
// top bit turns over when all have arrived. Cooperative groups use the word in the same way.
static const char source[] =
    ".version 6.0\n"
    ".target sm_70\n"
    ".address_size 64\n"
    ".weak .func (.param .b64 handle) cudaCGGetIntrinsicHandle(.param .b32 scope) {\n"
    "  .reg .b32 %high, %low;\n"
    "  .reg .b64 %workspace;\n"
    "  mov.b32 %high, %envreg1;\n"
    "  mov.b32 %low, %envreg2;\n"
    "  mov.b64 %workspace, {%low, %high};\n"
    "  st.param.b64 [handle], %workspace;\n"
    "  ret;\n"
    "}\n"
    ".weak .func (.param .b32 status) cudaCGSynchronize(.param .b64 handle, .param .b32 flags) {\n"
    "  .reg .pred %p;\n"
    "  .reg .b32 %x, %y, %z, %step, %before, %now;\n"
    "  .reg .b64 %workspace;\n"
    "  ld.param.b64 %workspace, [handle];\n"
    "  setp.eq.b64 %p, %workspace, 0;\n"
    "  @%p trap;\n"
    "  barrier.sync 0;\n"
    "  mov.b32 %x, %tid.x; mov.b32 %y, %tid.y; mov.b32 %z, %tid.z;\n"
    "  or.b32 %x, %x, %y; or.b32 %x, %x, %z;\n"
    "  setp.ne.b32 %p, %x, 0;\n"
    "  @%p bra done;\n"
    "  mov.b32 %x, %nctaid.x; mov.b32 %y, %nctaid.y; mov.b32 %z, %nctaid.z;\n"
    "  mul.lo.u32 %x, %x, %y; mul.lo.u32 %x, %x, %z;\n"
    "  sub.u32 %step, 0x80000001, %x;\n"
    "  mov.b32 %x, %ctaid.x; mov.b32 %y, %ctaid.y; mov.b32 %z, %ctaid.z;\n"
    "  or.b32 %x, %x, %y; or.b32 %x, %x, %z;\n"
    "  setp.eq.b32 %p, %x, 0;\n"
    "  selp.b32 %step, %step, 1, %p;\n"
    "  atom.release.gpu.add.u32 %before, [%workspace+4], %step;\n"
    "poll:\n"
    "  ld.acquire.gpu.u32 %now, [%workspace+4];\n"
    "  xor.b32 %now, %now, %before;\n"
    "  setp.ge.s32 %p, %now, 0;\n"
    "  @%p bra poll;\n"
    "done:\n"
    "  barrier.sync 0;\n"
    "  st.param.b32 [status], 0;\n"
    "  ret;\n"
    "}\n";

static bool is_needed(const ptx_bundle *bundle) {
  static const char name[] = "cudaCGGetIntrinsicHandle";
  VEC_EACH (unit, &bundle->units) {
    if (memmem(unit->text, unit->length, name, strlen(name))) return true;
  }
  return false;
}

ptx_module *rt_link_with_grid_groups(const ptx_bundle *bundle, diag *error) {
  size_t count = bundle->units.count;
  if (!is_needed(bundle)) return ptx_module_open(bundle->units.items, count, error);
  ptx_text *units =
      rt_resize(rt_duplicate(bundle->units.items, count * sizeof *units), count + 1, sizeof *units);
  units[count] = (ptx_text){.name = "grid groups", .text = source, .length = strlen(source)};
  ptx_module *module = ptx_module_open(units, count + 1, error);
  free(units);
  return module;
}
