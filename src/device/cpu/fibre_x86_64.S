// A suspended stack holds, from its pointer upwards: r15, r14, r13, r12, rbx, rbp, a return address.

    .text

    .globl cpu_fibre_switch
    .hidden cpu_fibre_switch
    .type cpu_fibre_switch, @function
    .p2align 4
cpu_fibre_switch:
    push %rbp
    push %rbx
    push %r12
    push %r13
    push %r14
    push %r15
    mov %rsp, (%rdi)
    mov %rsi, %rsp
    pop %r15
    pop %r14
    pop %r13
    pop %r12
    pop %rbx
    pop %rbp
    ret
    .size cpu_fibre_switch, . - cpu_fibre_switch

    .globl cpu_fibre_prepare
    .hidden cpu_fibre_prepare
    .type cpu_fibre_prepare, @function
    .p2align 4
cpu_fibre_prepare:
    and $-16, %rdi
    lea -56(%rdi), %rax
    mov %rdx, 24(%rax)          // r12: the argument
    mov %rsi, 32(%rax)          // rbx: the function
    movq $0, 40(%rax)           // rbp: ends a chain of frames
    lea fibre_begin(%rip), %rcx
    mov %rcx, 48(%rax)
    ret
    .size cpu_fibre_prepare, . - cpu_fibre_prepare

    .type fibre_begin, @function
fibre_begin:
    .cfi_startproc
    .cfi_undefined rip
    mov %r12, %rdi
    call *%rbx
    ud2
    .cfi_endproc
    .size fibre_begin, . - fibre_begin

    .section .note.GNU-stack, "", @progbits
