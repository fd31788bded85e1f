namespace geo { void scale(long *cells); }

static long reported;

void risky(int round) { if (round == 2) throw round; }
void report(long product) noexcept { reported = product; }

int main() {
  long cells[] = {6, 7};
  try { geo::scale(cells); } catch (int) {}
  return reported;
}
