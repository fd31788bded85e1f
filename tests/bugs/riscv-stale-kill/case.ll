; RUN: llc -regalloc=fast -optimize-regalloc=0 -O3 -relocation-model=pic %s -o -
target datalayout = "e-m:e-p:64:64-i64:64-i128:128-n32:64-S128"
target triple = "riscv64-unknown-linux-gnu"

define i32 @main(<vscale x 4 x i32> %0, <vscale x 4 x i1> %1, ptr %2, <vscale x 4 x i1> %3, <vscale x 4 x i32> %4) #0 {
  br label %6

6:                                                ; preds = %6, %5
  %7 = phi <vscale x 4 x i32> [ zeroinitializer, %5 ], [ %11, %6 ]
  %8 = phi i32 [ 1, %5 ], [ 0, %6 ]
  %9 = zext <vscale x 4 x i32> %7 to <vscale x 4 x i64>
  %10 = getelementptr i32, ptr %2, <vscale x 4 x i64> %9
  call void @llvm.vp.scatter.nxv4i32.nxv4p0(<vscale x 4 x i32> zeroinitializer, <vscale x 4 x ptr> %10, <vscale x 4 x i1> %1, i32 %8)
  %11 = or <vscale x 4 x i32> %7, %0
  br label %6
}

; Function Attrs: nocallback nofree nosync nounwind willreturn
declare void @llvm.vp.scatter.nxv4i32.nxv4p0(<vscale x 4 x i32>, <vscale x 4 x ptr>, <vscale x 4 x i1>, i32) #1

attributes #0 = { "target-features"="+v" }
attributes #1 = { nocallback nofree nosync nounwind willreturn }
