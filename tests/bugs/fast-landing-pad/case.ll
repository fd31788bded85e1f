; RUN: llc -aarch64-tbz-offset-bits=6 -aarch64-cbz-offset-bits=6 -aarch64-bcc-offset-bits=6 -mcp-use-is-copy-instr -regalloc=fast -optimize-regalloc=0 -O2 -relocation-model=pic %s -o -
target datalayout = "e-m:e-p:64:64-i64:64-i128:128-n32:64-S128"
target triple = "riscv64-unknown-linux-gnu"

define i32 @f8(i32 %0) personality ptr null {
  invoke void null(i32 0)
          to label %2 unwind label %3

2:                                                ; preds = %1
  ret i32 0

3:                                                ; preds = %1
  %4 = landingpad { ptr, i32 }
          cleanup
  ret i32 %0
}
