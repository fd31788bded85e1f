extern const int table[];
void add(long a, long b);

static volatile long shown;

void may_throw(void) { shown = 0; }
void show(long a, long b, long c) { shown = a + b + c; }

int main(int count, char **words) {
  add(table[count], words[0][0]);
  return shown;
}
