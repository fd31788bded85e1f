; RUN: llc -O2 -relocation-model=pic %s -o -
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i8:8:32-i16:16:32-i64:64-i128:128-n32:64-S128-Fn32"
target triple = "aarch64-unknown-linux-gnu"

define preserve_mostcc void @f(ptr %0) #0 {
  tail call void %0()
  tail call void %0()
  ret void
}

attributes #0 = { "target-features"="+call-saved-x9" }
