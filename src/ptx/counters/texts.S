// The .ptx files of this folder, as strings.
.macro text name
  .globl ptx_\name\()_text
  .hidden ptx_\name\()_text
ptx_\name\()_text:
  .incbin "ptx/counters/\name\().ptx"
  .byte 0
.endm

  .section .rodata
  text blocks
  text branches
  text memory
  text processors
  text add
  text add_by_warp
  text add_by_thread

  .section .note.GNU-stack, "", @progbits
