//! Generates C that keeps many halves, floats and vectors live across calls of unusual conventions.

use itertools::Itertools;
use std::fmt::Write;

/// By index into the table of targets.
pub const FLAGS: &[(usize, &str)] = &[
    (0, ""),
    (0, "-mf16c"),
    (0, "-mavx512f"),
    (0, "-mavx512fp16"),
    (0, "-mapxf -mavx2"),
    (1, ""),
    (1, "-march=armv8.2-a+fp16"),
    (1, "-fcall-saved-x9 -fcall-saved-x18 -ffixed-x20"),
    (2, ""),
    (2, "-march=rv64gc_zfh"),
];

const CONVENTIONS: [&[&str]; 3] = [
    &["sysv_abi", "ms_abi", "preserve_most", "preserve_all", "preserve_none", "regcall", "vectorcall", "swiftcall"],
    &["noinline", "preserve_most", "preserve_all", "preserve_none", "aarch64_vector_pcs", "swiftcall"],
    &["noinline"],
];
const TYPES: [&str; 6] = ["_Float16", "long", "float", "double", "floats", "halves"];
const FUNCTIONS: usize = 24;

pub fn program(target: usize, seed: u64) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut text = String::from(
        "typedef float floats __attribute__((vector_size(16)));\n\
         typedef _Float16 halves __attribute__((vector_size(16)));\n",
    );
    for number in 0..FUNCTIONS {
        let [caller, callee] = [(); 2].map(|()| CONVENTIONS[target][random.usize(..CONVENTIONS[target].len())]);
        let kind = TYPES[number % TYPES.len()];
        let count = random.usize(3..24);
        let mut body = (0..count).map(|index| format!("{kind} v{index} = p[{index}] + x;")).join("\n");
        body += "\nfor (long i = 0; i < n; i++) {\n";
        for _ in 0..count {
            let [a, b, c] = [(); 3].map(|()| format!("v{}", random.usize(..count)));
            body += &match random.usize(..5) {
                0 => format!("{a} = g{number}({b}, i, {c});\n"),
                1 => format!("if (n & {}) {a} = {b} - {c};\n", random.u8(1..)),
                2 if kind == "floats" => {
                    let lanes = [(); 4].map(|()| random.usize(..8)).iter().join(", ");
                    format!("{a} = __builtin_shufflevector({b}, {c}, {lanes});\n")
                }
                _ => format!("{a} = {a} * {b} + {c};\n"),
            };
        }
        let sum = (0..count).map(|index| format!("v{index}")).join(" + ");
        writeln!(text, "__attribute__(({callee})) {kind} g{number}({kind}, long, {kind});").expect("it is a string");
        writeln!(
            text,
            "__attribute__(({caller})) {kind} f{number}({kind} *p, long n, {kind} x) {{\n{body}}}\nreturn {sum};\n}}"
        )
        .expect("it is a string");
    }
    text
}
