// The start of each program of pressure.rs.
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned u32;
typedef unsigned long word;
typedef unsigned long long u64;
#ifdef __SIZEOF_INT128__
typedef unsigned __int128 pair;
#else
typedef u64 pair;
#endif
typedef u8 u8x16 __attribute__((vector_size(16)));
typedef u16 u16x8 __attribute__((vector_size(16)));
typedef u32 u32x4 __attribute__((vector_size(16)));
typedef u32 u32x8 __attribute__((vector_size(32)));
struct big {
  u32 words[9];
};

// Both halves of a wide value matter.
#define HALF(value) (sizeof(value) > 4 ? 4 * sizeof(value) : 0)
#define SPREAD(type, value) ((type)(value) + ((type)(value) << HALF((type)0)))
#define FOLD(value) ((u32)(value) + (HALF(value) ? (u32)((value) >> HALF(value)) : 0))

#define APART __attribute__((noinline, weak))
#define GUARDED __attribute__((cleanup(leave)))

#define CONVENTION0
#if defined __clang__ && defined __x86_64__
#define CONVENTION1 __attribute__((preserve_most))
#define CONVENTION2 __attribute__((preserve_none))
#define CONVENTION3 __attribute__((ms_abi))
#elif defined __clang__ && defined __aarch64__
#define CONVENTION1 __attribute__((preserve_most))
#define CONVENTION2 __attribute__((preserve_all))
#define CONVENTION3 __attribute__((aarch64_vector_pcs))
#elif defined __i386__
#define CONVENTION1 __attribute__((regparm(3)))
#define CONVENTION2 __attribute__((fastcall))
#define CONVENTION3 __attribute__((stdcall))
#else
#define CONVENTION1
#define CONVENTION2
#define CONVENTION3
#endif

#if defined __x86_64__
#define CLOBBERS "rcx", "rsi", "r12", "r13", "cc"
#define MOVE_AND_JUMP "mov %1, %0; jmp %l2"
#elif defined __i386__
#define CLOBBERS "ecx", "edi", "cc"
#define MOVE_AND_JUMP "mov %1, %0; jmp %l2"
#elif defined __aarch64__
#define CLOBBERS "x0", "x9", "x21", "x22", "v8", "cc"
#define MOVE_AND_JUMP "mov %0, %1; b %l2"
#elif defined __arm__
#define CLOBBERS "r2", "r4", "cc"
#define MOVE_AND_JUMP "mov %0, %1; b %l2"
#elif defined __riscv
#define CLOBBERS "a0", "t1", "s3", "s4"
#define MOVE_AND_JUMP "mv %0, %1; j %l2"
#elif defined __loongarch__
#define CLOBBERS "$a0", "$t1", "$s3"
#define MOVE_AND_JUMP "move %0, %1; b %l2"
#elif defined __mips__
#define CLOBBERS "$4", "$9", "$17"
#define MOVE_AND_JUMP "move %0, %1; b %l2; nop"
#elif defined __s390__
#define CLOBBERS "r4", "r8", "r9"
#define MOVE_AND_JUMP "lgr %0, %1; j %l2"
#elif defined __powerpc__
#define CLOBBERS "r4", "r8", "r15"
#define MOVE_AND_JUMP "mr %0, %1; b %l2"
#endif

// bare.c has these, so that the compiler knows nothing of them.
int printf(const char *, ...);
int setjmp(void *) __attribute__((returns_twice));
void may_throw(u32);
u32 use(u32 *), by_value(struct big), variadic(int, ...), many(u32, u32, u32, u32, u32, u32, u32, u32, u32, u32);
u32 mix0(u32, u32);

u32 total, cells[32] = {3, 141, 59265, 3589, 793238, 4626433, 83279, 5028841, 97, 16939937, 5105820, 974944};
volatile u32 input[16] = {2, 71828, 1828459, 45, 23536028, 74713, 526, 62497757, 24709369, 9959, 574, 96696};
long escape[128];

APART CONVENTION1 u32 mix1(u32 a, u32 b) { return mix0(a, b) + 1; }
APART CONVENTION2 u32 mix2(u32 a, u32 b) { return mix0(a, b) + 2; }
APART CONVENTION3 u32 mix3(u32 a, u32 b) { return mix0(a, b) + 3; }
static inline void leave(u32 *guard) { total += *guard; }
