fn main() {
    let count = std::env::args().count() as u64;
    shapes::add(count, count * 3, std::hint::black_box(|| println!("done")));
}
