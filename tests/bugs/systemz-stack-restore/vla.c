// Prints 42, unless the array is freed before `first` reads it.
int printf(const char *, ...);

__attribute__((noinline)) int first(int *array) {
  volatile int scratch[256];
  for (int i = 0; i < 256; i++)
    scratch[i] = 0;
  return array[0];
}

__attribute__((noinline)) void note(void) { __asm__ volatile(""); }

__attribute__((noinline)) int either(int n, int m) {
  int result;
  if (n & 1) {
    int array[n];
    array[0] = 42;
    result = first(array);
  } else {
    note();
    int array[m];
    array[0] = 43;
    result = first(array);
  }
  note();
  return result;
}

int main(void) { printf("%d\n", either(63, 64)); }
