#include <stdio.h>

__attribute__((noinline)) long pass_on(long x) {
  long y;
  asm goto("mov %1, %0; jmp %l2" : "=r"(y) : "r"(x) : : done);
  puts("not reached");
done:
  // No register survives this, so y must be spilled.
  asm volatile("" : : : "rax", "rbx", "rcx", "rdx", "rsi", "rdi", "rbp", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15");
  return y;
}

// It should print 42.
int main(int count, char **words) {
  printf("%ld\n", pass_on(count + 41));
}
