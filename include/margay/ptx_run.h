// Runs one PTX kernel on the CPU, on the caller's own memory, with no other set-up. It is the entry
// point that tinygrad's tests use in GPU Ocelot. Link with -lmargay-ptx.
#ifndef MARGAY_PTX_RUN_H
#define MARGAY_PTX_RUN_H

#ifdef __cplusplus
extern "C" {
#endif

// Runs the first kernel of `ptx` in blocks of bx, by, bz threads, on a grid of gx, gy, gz blocks,
// with `shared` bytes of dynamic shared memory, and returns when it has ended. Each args[i] holds
// the bits of an argument, not its address. Addresses need not be aligned. Any thread may call it.
//
// There is no result to report a failure with, so bad PTX, bad arguments or a fault in the kernel
// print a message and abort the process.
void ptx_run(const char *ptx, int n_args, void **args, int bx, int by, int bz, int gx, int gy,
             int gz, int shared);

#ifdef __cplusplus
}
#endif

#endif
