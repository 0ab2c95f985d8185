// Keeps optimised code clear of two faults in LLVM 19's code generator for AVX-512.
#pragma once

#include <llvm-c/Core.h>

void sidestep_avx512_faults(LLVMModuleRef module);
