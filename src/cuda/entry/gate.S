// cuda_gate for x86-64: %r11 holds the cuda_entry. It lays a cuda_frame out around the return
// address and calls margay_call.
        .text
        .globl cuda_gate
        .hidden cuda_gate
        .type cuda_gate, @function
cuda_gate:
        .cfi_startproc
        sub $72, %rsp
        .cfi_adjust_cfa_offset 72
        mov %rdi, (%rsp)
        mov %rsi, 8(%rsp)
        mov %rdx, 16(%rsp)
        mov %rcx, 24(%rsp)
        mov %r8, 32(%rsp)
        mov %r9, 40(%rsp)
        movq %xmm0, 48(%rsp)
        movq %xmm1, 56(%rsp)
        mov %r11, %rdi
        mov %rsp, %rsi
        call margay_call@PLT
        add $72, %rsp
        .cfi_adjust_cfa_offset -72
        ret
        .cfi_endproc
        .size cuda_gate, . - cuda_gate

        .section .note.GNU-stack, "", @progbits
