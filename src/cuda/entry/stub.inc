// `stub NAME, API` defines an exported API function for x86-64, and its cuda_entry.
        .macro stub name, api
        .text
        .globl \name
        .type \name, @function
        .balign 16
\name:
        lea .Lentry_\name(%rip), %r11
        jmp cuda_gate
        .size \name, . - \name

        .section .rodata
.Lname_\name:
        .asciz "\name"

        .data
        .balign 8
.Lentry_\name:
        .quad 0, .Lname_\name
        .long \api, 0
        .quad 0
        .endm

        .section .note.GNU-stack, "", @progbits
