//! Generates C whose frames are of the kinds that published code seldom has.

use itertools::Itertools;
use std::fmt::Write;

const FUNCTIONS: usize = 16;
const ALIGNMENTS: [usize; 5] = [8, 32, 64, 256, 4096];
/// Past the reach of each target's short offsets, and of a page.
const SIZES: [usize; 6] = [3, 40, 600, 2100, 5000, 70_000];
const PRELUDE: &str = "#include <setjmp.h>\n#include <stdarg.h>\n\
    struct big { long words[9]; };\n\
    long use(void *), other(long, ...), many(long, long, long, long, long, long, long, long, long, long, long);\n\
    long by_value(struct big); double real(double, double); extern jmp_buf escape;\n";

pub fn program(seed: u64) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut text = String::from(PRELUDE);
    for number in 0..FUNCTIONS {
        let count = random.usize(2..16);
        let is_variadic = random.usize(..3) == 0;
        let extra = (0..random.usize(..10)).map(|index| format!(", long a{index}")).join("");
        let last = extra.rsplit(' ').next().filter(|name| !name.is_empty()).unwrap_or("n").to_owned();
        let sum = extra.replace(", long", " +");
        // An early return lets the prologue sink.
        let mut body = String::from(if random.bool() { "if (n < 2) return n;\n" } else { "" });
        body += &(0..count).map(|index| format!("long v{index} = p[{index}]{sum};\n")).join("");
        if is_variadic {
            body += &format!(
                "va_list list; va_start(list, {last});\n\
                 for (long i = 0; i < n; i++) v0 += i & 1 ? va_arg(list, long) : (long)va_arg(list, double);\n\
                 v1 += use(&list); va_end(list);\n"
            );
        }
        for _ in 0..random.usize(1..6) {
            body += &statement(&mut random, count);
        }
        let result = (0..count).map(|index| format!("v{index}")).join(" ^ ");
        let result = if random.usize(..4) == 0 { format!("other({result}, n)") } else { result };
        let dots = if is_variadic { ", ..." } else { "" };
        writeln!(text, "long f{number}(long *p, long n{extra}{dots}) {{\n{body}return {result};\n}}")
            .expect("it is a string");
    }
    text
}

fn statement(random: &mut fastrand::Rng, count: usize) -> String {
    let mut value = || format!("v{}", random.usize(..count));
    let (a, b, arguments) = (value(), value(), [(); 11].map(|()| value()).join(", "));
    let (alignment, size) = (ALIGNMENTS[random.usize(..ALIGNMENTS.len())], SIZES[random.usize(..SIZES.len())]);
    let code = match random.usize(..10) {
        0 => format!("char *m = __builtin_alloca({b} & 1023); m[0] = {a}; {a} += use(m);"),
        1 => format!("for (long i = 1; i < n; i++) {{ long m[i]; m[0] = {b}; {a} += use(m) + m[i - 1]; }}"),
        2 => format!("char *m = __builtin_alloca_with_align(n, {}); {a} += use(m);", 8 * alignment),
        3 | 4 => format!("_Alignas({alignment}) char m[{size}]; m[{}] = {b}; {a} += use(m) + m[1];", size - 1),
        5 => format!("volatile long m[{size}]; m[{b} & 1] = {a}; {a} += m[n];"),
        6 => format!("{a} += many({arguments});"),
        7 => format!("struct big m = {{{{ {a}, {b} }}}}; {a} += by_value(m);"),
        8 => format!("double d = {b}; {a} += real(d, {a}) * d + other({b}, d, {arguments});"),
        _ if random.usize(..3) == 0 => format!("if (setjmp(escape)) return use(p); {a} += other({b});"),
        _ => format!("{a} = {a} * {b} + p[{b} & 7];"),
    };
    if random.bool() { format!("if (n & {}) {{ {code} }}\n", random.u8(1..)) } else { format!("{{ {code} }}\n") }
}
