// All that Csmith's programs and those of generators/pressure.rs need to run with no C library, on Linux or under QEMU.
typedef __SIZE_TYPE__ size_t;

static long system_call(long number, long a, long b, long c) {
#if defined __x86_64__
  __asm__ volatile("syscall" : "+a"(number) : "D"(a), "S"(b), "d"(c) : "rcx", "r11", "memory");
#elif defined __i386__
  __asm__ volatile("int $0x80" : "+a"(number) : "b"(a), "c"(b), "d"(c) : "memory");
#else
#if defined __aarch64__
#define CALL "svc 0", "x8", "x0", "x1", "x2"
#elif defined __arm__
#define CALL "mov r12, r7; mov r7, r3; svc 0; mov r7, r12", "r3", "r0", "r1", "r2"
#elif defined __riscv
#define CALL "ecall", "a7", "a0", "a1", "a2"
#elif defined __loongarch__
#define CALL "syscall 0", "$a7", "$a0", "$a1", "$a2"
#elif defined __powerpc__
#define CALL "sc", "r0", "r3", "r4", "r5"
#elif defined __s390__
#define CALL "svc 0", "r1", "r2", "r3", "r4"
#elif defined __mips__
#define CALL "syscall", "$2", "$4", "$5", "$6"
#endif
#define MAKE(code, n, first, second, third)                                                                            \
  register long r __asm__(n) = number, x __asm__(first) = a, y __asm__(second) = b, z __asm__(third) = c;              \
  __asm__ volatile(code : "+r"(r), "+r"(x), "+r"(y), "+r"(z) : : "memory")
#define EXPAND(...) MAKE(__VA_ARGS__)
  EXPAND(CALL);
#endif
  return number;
}

#if defined __x86_64__
enum { WRITE = 1, EXIT = 60 };
#elif defined __aarch64__ || defined __riscv || defined __loongarch__
enum { WRITE = 64, EXIT = 93 };
#elif defined __mips64
enum { WRITE = 5001, EXIT = 5058 };
#elif defined __mips__
enum { WRITE = 4004, EXIT = 4001 };
#else
enum { WRITE = 4, EXIT = 1 };
#endif

// The one thing that a program prints is its checksum.
int printf(const char *format, ...) {
  __builtin_va_list arguments;
  __builtin_va_start(arguments, format);
  unsigned checksum = __builtin_va_arg(arguments, unsigned);
  __builtin_va_end(arguments);
  char digits[8];
  for (int index = 0; index < 8; index++)
    digits[index] = "0123456789abcdef"[checksum >> 4 * index & 15];
  return system_call(WRITE, 1, (long)digits, 8);
}

int strcmp(const char *left, const char *right) { return 1; }

void *memcpy(void *to, const void *from, size_t count) {
  for (size_t index = 0; index < count; index++)
    ((char *)to)[index] = ((const char *)from)[index];
  return to;
}

void *memset(void *to, int byte, size_t count) {
  for (size_t index = 0; index < count; index++)
    ((char *)to)[index] = byte;
  return to;
}

#if defined __arm__
#define ALIGNED_TOO(name, parameters, body)                                                                            \
  void name parameters { body; }                                                                                       \
  void name##4 parameters { body; }                                                                                    \
  void name##8 parameters { body; }
ALIGNED_TOO(__aeabi_memcpy, (void *to, const void *from, size_t count), memcpy(to, from, count))
ALIGNED_TOO(__aeabi_memset, (void *to, size_t count, int byte), memset(to, byte, count))
ALIGNED_TOO(__aeabi_memclr, (void *to, size_t count), memset(to, 0, count))
unsigned long long __aeabi_lmul(unsigned long long a, unsigned long long b) {
  unsigned long long product = 0;
  for (; b; a += a, b >>= 1)
    product += b & 1 ? a : 0;
  return product;
}
void __aeabi_unwind_cpp_pr0(void) {}
void __aeabi_unwind_cpp_pr1(void) {}
#endif

// Nothing throws or jumps, so these are only there to be linked.
int setjmp(void *buffer) { return 0; }
void may_throw(unsigned value) {}
void __gcc_personality_v0(void) {}
void _Unwind_Resume(void) {}

unsigned mix0(unsigned a, unsigned b) { return (a ^ a >> 7) * 33 + b; }
unsigned use(unsigned *cells) { return cells[1] += cells[0] * 5; }

struct big {
  unsigned words[9];
};
unsigned by_value(struct big big) { return mix0(big.words[0], big.words[1]); }

unsigned many(unsigned a, unsigned b, unsigned c, unsigned d, unsigned e, unsigned f, unsigned g, unsigned h,
              unsigned i, unsigned j) {
  return a + 3 * b + 5 * c + 7 * d + 9 * e + 11 * f + 13 * g + 15 * h + 17 * i + 19 * j;
}

unsigned variadic(int count, ...) {
  __builtin_va_list arguments;
  __builtin_va_start(arguments, count);
  unsigned sum = 0;
  while (count--)
    sum = mix0(sum, __builtin_va_arg(arguments, unsigned));
  __builtin_va_end(arguments);
  return sum;
}

int main(int count, char **arguments);

#if defined __x86_64__ || defined __i386__
__attribute__((force_align_arg_pointer))
#endif
void start(void) {
  system_call(EXIT, main(1, 0), 0, 0);
}
