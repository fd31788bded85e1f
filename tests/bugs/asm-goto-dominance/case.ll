; RUN: llc -terminal-rule -O2 -relocation-model=pic %s -o -
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i8:8:32-i16:16:32-i64:64-i128:128-n32:64-S128-Fn32"
target triple = "aarch64-unknown-linux-gnu"

define aarch64_vector_pcs i64 @f13(i1 %0) {
  br i1 %0, label %6, label %2

2:                                                ; preds = %1
  %3 = callbr i64 asm "mov $0, $1; b ${2:l}", "=r,r,!i"(i64 0)
          to label %4 [label %4]

4:                                                ; preds = %2, %2
  %5 = trunc i64 %3 to i32
  br label %6

6:                                                ; preds = %4, %1
  %7 = phi i64 [ %3, %4 ], [ 0, %1 ]
  ret i64 %7
}
