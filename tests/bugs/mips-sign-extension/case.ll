; RUN: llc -O2 -relocation-model=pic %s -o -
target datalayout = "e-m:e-i8:8:32-i16:16:32-i64:64-i128:128-n32:64-S128"
target triple = "mips64el-unknown-linux-gnuabi64"

define void @f(i64 %0) {
  %2 = or i64 %0, 1
  %3 = shl i64 %2, 32
  %4 = ashr i64 %3, 32
  br label %5

5:                                                ; preds = %5, %1
  %6 = phi i32 [ %7, %5 ], [ 0, %1 ]
  tail call void asm sideeffect "", "~{$16},~{$17},~{$18},~{$19},~{$20},~{$21},~{$22},~{$23},~{$30},~{$1}"()
  tail call void null(i64 %4)
  %7 = or i32 %6, 1
  %8 = icmp eq i32 %6, 0
  br label %5
}
