//! Generates C that keeps many values of many widths live through loops, calls, inline asm and landing pads.
//!
//! It is free of undefined behaviour and runs on `bare.c` alone. Every variable feeds the checksum that it prints.

use fastrand::Rng;
use itertools::Itertools;

/// What a program may have.
#[derive(Clone, Copy)]
pub struct Style {
    pub functions: usize,
    pub max_variables: usize,
    pub max_statements: usize,
    /// Floats and vectors, which need hardware or a library.
    pub has_floats: bool,
    /// Landing pads, `setjmp`, `asm goto`, other calling conventions, and large or realigned frames.
    pub is_unusual: bool,
}

const PRELUDE: &str = include_str!("pressure.h");
const INTEGERS: [&str; 8] = ["u8", "u16", "u32", "u32", "word", "word", "u64", "pair"];
const FLOATS: [&str; 2] = ["float", "double"];
const VECTORS: [&str; 4] = ["u8x16", "u16x8", "u32x4", "u32x8"];
const CONVENTIONS: usize = 4;
const MAX_DEPTH: usize = 2;

pub fn program(style: Style, seed: u64) -> String {
    let mut random = Rng::with_seed(seed);
    let functions = (0..style.functions).map(|number| Function::new(style, random.fork()).write(number)).join("\n");
    let calls =
        (0..style.functions).map(|number| format!("sum = sum * 31 + f{number}(cells, input[n], n);")).join("\n");
    format!(
        "{PRELUDE}\n{functions}\nint main(int count, char **arguments) {{\nu32 sum = 0;\n\
         for (u32 n = 0; n < 16; n++) {{\n{calls}\n}}\nprintf(\"%x\", sum + total);\nreturn 0;\n}}\n"
    )
}

struct Function {
    style: Style,
    random: Rng,
    /// The type of each `vN`.
    types: Vec<&'static str>,
    labels: usize,
}

impl Function {
    fn new(style: Style, mut random: Rng) -> Self {
        let mut types = vec!["u32", "word"];
        for _ in 0..random.usize(1..style.max_variables) {
            let family: &[_] = match random.usize(..8) {
                0 if style.has_floats => &FLOATS,
                1 if style.has_floats => &VECTORS,
                _ => &INTEGERS,
            };
            types.push(family[random.usize(..family.len())]);
        }
        Self { style, random, types, labels: 0 }
    }

    fn write(mut self, number: usize) -> String {
        // An early return lets the prologue sink.
        let mut body = String::from(if self.random.bool() { "if (n == 3) return x;\n" } else { "" });
        for (index, kind) in self.types.iter().enumerate() {
            let first = format!("(p[{}] + x)", index % 32);
            body += &match *kind {
                _ if VECTORS.contains(kind) => format!("{kind} v{index} = {{ {first}, x, {index} }};\n"),
                _ if FLOATS.contains(kind) => format!("{kind} v{index} = (int)({first} & 1023);\n"),
                _ => format!("{kind} v{index} = SPREAD({kind}, {first});\n"),
            };
        }
        let count = self.random.usize(1..=self.style.max_statements);
        body += &self.block(count, 0);
        let sum = (0..self.types.len()).map(|index| format!("x = x * 3 + {};\n", self.as_u32(index))).join("");
        let result = if self.random.usize(..4) == 0 { "mix0(x, n)" } else { "x" };
        let convention = self.convention();
        format!("APART CONVENTION{convention} u32 f{number}(u32 *p, u32 x, u32 n) {{\n{body}{sum}return {result};\n}}")
    }

    fn convention(&mut self) -> usize {
        if self.style.is_unusual && self.random.bool() { self.random.usize(..CONVENTIONS) } else { 0 }
    }

    fn as_u32(&self, index: usize) -> String {
        match self.types[index] {
            kind if VECTORS.contains(&kind) => format!("(u32)(v{index}[0] ^ v{index}[1] ^ v{index}[3])"),
            kind if FLOATS.contains(&kind) => format!("(u32)(int)v{index}"),
            _ => format!("FOLD(v{index})"),
        }
    }

    fn any(&mut self) -> String {
        let index = self.random.usize(..self.types.len());
        self.as_u32(index)
    }

    /// A variable of one of these types. There is always a `u32` and a `word`.
    fn variable(&mut self, types: &[&str]) -> String {
        let candidates = self.types.iter().positions(|kind| types.contains(kind)).collect_vec();
        format!("v{}", self.random.choice(candidates).expect("the caller names a type that is there"))
    }

    fn block(&mut self, count: usize, depth: usize) -> String {
        (0..count).map(|_| format!("{{ {} }}\n", self.statement(depth))).join("")
    }

    fn inner(&mut self, depth: usize) -> String {
        let count = self.random.usize(1..4);
        self.block(count, depth + 1)
    }

    fn statement(&mut self, depth: usize) -> String {
        match self.random.usize(..20) {
            0..4 if depth < MAX_DEPTH => self.control(depth),
            4..6 => self.call(),
            6..8 => self.memory(),
            8 => self.inline_asm(),
            9..11 if self.style.is_unusual => self.unusual(depth),
            _ => self.arithmetic(),
        }
    }

    fn arithmetic(&mut self) -> String {
        let index = self.random.usize(..self.types.len());
        let (kind, a, any) = (self.types[index], format!("v{index}"), self.any());
        let (b, c, lane) = (self.variable(&[kind]), self.variable(&[kind]), self.random.usize(..4));
        let (other, shift) = (self.variable(&INTEGERS), self.random.usize(1..8));
        match self.random.usize(..8) {
            0 | 1 => format!("{kind} t = {a}; {a} = {b}; {b} = {c}; {c} = t;"),
            // Floats grow slowly, so that they stay exact.
            _ if FLOATS.contains(&kind) => format!("{a} = {b} + (int)({any} & 255);"),
            2 | 3 if VECTORS.contains(&kind) => format!("{a}[{lane}] += {any};"),
            4 if VECTORS.contains(&kind) => format!("{a} = {b}; {a}[{lane}] = {c}[{}];", 3 - lane),
            _ if VECTORS.contains(&kind) => format!("{a} += {b} ^ {c} >> {shift};"),
            2 => format!("{a} = {a} & ~({kind})255 | (u8)({any});"),
            3 => format!("{a} += (signed char){other} + ({kind})(int){any};"),
            4 => format!("{a} = {b} < {c} ? {a} + 1 : {other};"),
            5 => format!("{a} ^= {any} * {}u;", self.random.u32(..) | 1),
            6 => format!("{a} += {b} >> {shift} ^ (u16){other};"),
            _ => format!("{a} -= {other} ^ {};", self.random.u16(..)),
        }
    }

    fn control(&mut self, depth: usize) -> String {
        let (any, bit) = (self.any(), 1 << self.random.usize(..4));
        let [first, second, third] = [(); 3].map(|()| self.inner(depth));
        match self.random.usize(..6) {
            0 => format!("if (n & {bit}) {{\n{first}}}"),
            1 => format!("if (({any} ^ n) & {bit}) {{\n{first}}} else {{\n{second}}}"),
            // A common tail, for the passes that merge and copy blocks.
            2 => format!("if (n & {bit}) {{\n{first}{third}}} else {{\n{second}{third}}}"),
            3 => format!(
                "switch (n & 7) {{\ncase 0: {first}case 1: {second}break;\ncase 2: x++; break;\n\
                 case 3: x ^= {any};\ncase 5: {third}}}"
            ),
            _ => format!("for (u32 i = 0; i < (n & 3); i++) {{\n{first}x += i; {second}}}"),
        }
    }

    fn call(&mut self) -> String {
        let (a, convention) = (self.variable(&INTEGERS), self.convention());
        if self.random.usize(..4) == 0 {
            return format!("{a} += many({});", (0..10).map(|_| self.any()).join(", "));
        }
        format!("{a} += mix{convention}({}, {});", self.any(), self.any())
    }

    fn memory(&mut self) -> String {
        let (a, any, cell) = (self.variable(&INTEGERS), self.any(), self.random.usize(..32));
        match self.random.usize(..4) {
            0 => format!("p[{cell}] += {any};"),
            1 => format!("{a} += p[{any} & 31];"),
            2 => format!("total += {any}; {a} ^= p[{cell}];"),
            _ => format!("u32 m[3] = {{ {any}, x, n }}; {a} += use(m) + m[1];"),
        }
    }

    fn inline_asm(&mut self) -> String {
        let [a, b] = [(); 2].map(|()| self.variable(&["u32"]));
        match self.random.usize(..4) {
            0 => format!("__asm__(\"\" : \"+r\"({a}));"),
            1 => format!("u32 t; __asm__(\"\" : \"=&r\"(t) : \"0\"({a}), \"r\"(x)); {b} += t;"),
            2 => format!("u32 t = {b}; __asm__ volatile(\"\" : \"+m\"(t)); {a} ^= t + 1;"),
            _ => format!("__asm__ volatile(\"\" : \"+r\"({a}) : : CLOBBERS);"),
        }
    }

    fn unusual(&mut self, depth: usize) -> String {
        let (a, whole, any) = (self.variable(&INTEGERS), self.variable(&["word"]), self.any());
        let (alignment, size) = (8 << self.random.usize(..6), [3, 70, 1100, 17_000][self.random.usize(..4)]);
        let inner = if depth < MAX_DEPTH { self.inner(depth) } else { String::new() };
        match self.random.usize(..7) {
            0 | 1 => format!("GUARDED u32 guard = {any}; may_throw(x);\n{inner}guard += {a}; may_throw(guard);"),
            2 => format!("if (setjmp(escape)) return x; {a} += mix0(x, {any});"),
            3 => {
                // A statement may stand twice, so the label is local to it.
                self.labels += 1;
                let label = format!("out{}", self.labels);
                let jump = format!("__asm__ goto(MOVE_AND_JUMP : \"=r\"({whole}) : \"r\"((word){any}) : : {label});");
                format!("__label__ {label}; {jump} {{ {} }} {label}: x += {whole};", self.arithmetic())
            }
            4 => format!("u32 m[n + 2]; m[0] = {any}; m[1] = x;\n{inner}{a} += use(m) + m[1];"),
            5 => format!("_Alignas({alignment}) u32 m[{size}]; m[0] = {any}; m[1] = x; {a} += use(m) + m[1];"),
            _ => format!("struct big m = {{{{ {any}, x }}}}; {a} += by_value(m) + variadic(2, x, {any});"),
        }
    }
}
