; RUN: llc -regalloc=fast -optimize-regalloc=0 -disable-phi-elim-edge-splitting -O3 -relocation-model=pic %s -o -
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i8:8:32-i16:16:32-i64:64-i128:128-n32:64-S128-Fn32"
target triple = "aarch64-unknown-linux-gnu"

define i64 @f3(i16 %0) #0 {
  %2 = zext i16 %0 to i64
  ret i64 %2
}

attributes #0 = { "target-cpu"="apple-a14" }
