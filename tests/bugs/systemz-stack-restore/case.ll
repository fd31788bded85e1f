; RUN: llc -O2 -relocation-model=pic %s -o -
target datalayout = "E-m:e-i1:8:16-i8:8:16-i64:64-f128:64-v128:64-a:8:16-n32:64"
target triple = "s390x-unknown-linux-gnu"

define i32 @either(i1 %0) {
  br i1 %0, label %4, label %2

2:                                                ; preds = %1
  %3 = alloca i32, i64 1, align 4
  br label %6

4:                                                ; preds = %1
  %5 = tail call ptr @llvm.stacksave.p0()
  br label %6

6:                                                ; preds = %4, %2
  %7 = phi ptr [ %5, %4 ], [ null, %2 ]
  %8 = call i32 null(ptr null)
  call void @llvm.stackrestore.p0(ptr %7)
  ret i32 0
}

; Function Attrs: nocallback nofree nosync nounwind willreturn
declare ptr @llvm.stacksave.p0() #0

; Function Attrs: nocallback nofree nosync nounwind willreturn
declare void @llvm.stackrestore.p0(ptr) #0

attributes #0 = { nocallback nofree nosync nounwind willreturn }
