// With the fast allocator and -fast-isel, LLVM leaves out a reload in the landing pad.
void may_throw(void);
__attribute__((nothrow)) void show(long, long, long);

struct guard { long sum; int is_due; };

static void leave(struct guard *guard) {
  if (guard->is_due)
    show(7, 8, guard->sum);
}

void add(long a, long b) {
  __attribute__((cleanup(leave))) struct guard guard = {a + b, 1};
  may_throw();
  guard.is_due = 0;
}
