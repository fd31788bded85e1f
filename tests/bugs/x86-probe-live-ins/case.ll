; RUN: llc -O2 -relocation-model=pic %s -o -
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

define void @f() #0 {
  %1 = alloca [20000 x i8], align 8192
  call void null(ptr null)
  call void null(ptr null)
  ret void
}

attributes #0 = { "probe-stack"="inline-asm" }
