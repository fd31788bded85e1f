// If these numbers are plain `long`, LLVM 19's lrshrink moves the product ahead of the landing pad's label.
void risky(int);
void report(long) noexcept;

namespace geo {
struct Product {
  volatile long left, right;
  bool is_due;
  ~Product() {
    if (is_due)
      report(left * right);
  }
};

void scale(long *cells) {
  Product product{cells[0], cells[1], true};
  risky(1);
  product.left = cells[0], product.right = cells[1];
  risky(2);
  product.is_due = false;
}
}
