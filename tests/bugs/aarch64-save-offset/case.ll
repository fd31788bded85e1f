; RUN: llc -enable-spill-copy-elim -O2 -relocation-model=pic %s -o -
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i8:8:32-i16:16:32-i64:64-i128:128-n32:64-S128-Fn32"
target triple = "aarch64-unknown-linux-gnu"

declare i32 @mix0()

define preserve_allcc i32 @f2(ptr %0, i32 %1, i32 %2, i32 %3, i32 %4, i32 %5, i32 %6) #0 {
  %8 = call i32 @mix0()
  store i32 %1, ptr %0, align 4
  %9 = or i32 %2, %3
  %10 = or i32 %9, %6
  %11 = or i32 %10, %5
  %12 = or i32 %4, %11
  ret i32 %12
}

attributes #0 = { "frame-pointer"="non-leaf" }
