//! Small x86-64 functions in virtual registers, and their text as a log has it.

use fastrand::Rng;
use std::fmt::Write;

pub const REGISTERS: usize = 7;
/// The first two registers are pointers, and nothing writes them.
pub const POINTERS: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    Xor,
    /// `LEA`, which adds and sets no flags.
    Lea,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Inst {
    Constant(usize, i64),
    Copy(usize, usize),
    Binary(Binary, usize, usize, usize),
    /// `to = if left < right { taken } else { other }`, or the reverse if it is inverted.
    Select {
        to: usize,
        compared: [usize; 2],
        other: usize,
        taken: usize,
        is_inverted: bool,
    },
    /// `MUL64r`, whose two results overwrite its implicit input.
    Wide {
        low: usize,
        high: usize,
        left: usize,
        right: usize,
    },
    /// A register, a pointer and an offset.
    Load(usize, usize, i64),
    Store(usize, usize, i64),
    Call(usize, usize),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum End {
    Jump(usize),
    Branch { compared: [usize; 2], is_inverted: bool, taken: usize, other: usize },
    Return(usize),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Block {
    pub insts: Vec<Inst>,
    pub end: End,
}

pub type Program = Vec<Block>;

pub fn value(random: &mut Rng) -> usize {
    random.usize(POINTERS..REGISTERS)
}

fn inst(random: &mut Rng) -> Inst {
    let [to, left, right, third, fourth] = [(); 5].map(|()| value(random));
    let (pointer, offset) = (random.usize(..POINTERS), 4 * random.i64(0..6));
    match random.u8(..16) {
        0 => Inst::Constant(to, random.i64(0..3)),
        1 => Inst::Copy(to, left),
        2..=6 => Inst::Binary([Binary::Add, Binary::Sub, Binary::Mul, Binary::Xor][random.usize(..4)], to, left, right),
        7 => Inst::Select { to, compared: [left, right], other: third, taken: fourth, is_inverted: random.bool() },
        8 => Inst::Wide { low: to, high: third, left, right },
        9..=11 => Inst::Load(to, pointer, offset),
        12..=14 => Inst::Store(left, pointer, offset),
        _ => Inst::Call(to, left),
    }
}

/// Each block may go on to the next, so all are reached.
pub fn generate(random: &mut Rng) -> Program {
    let count = random.usize(2..6);
    let block = |index: usize| {
        let insts = (0..random.usize(1..7)).map(|_| inst(random)).collect();
        let (compared, taken) = ([value(random), value(random)], random.usize(1..count));
        let end = match random.u8(..3) {
            _ if index + 1 == count => End::Return(value(random)),
            1.. if taken != index + 1 => End::Branch { compared, is_inverted: random.bool(), taken, other: index + 1 },
            _ => End::Jump(index + 1),
        };
        Block { insts, end }
    };
    (0..count).map(block).collect()
}

/// Less, and its opposite.
fn condition(is_inverted: bool) -> u8 {
    12 + u8::from(is_inverted)
}

fn print(inst: Inst) -> String {
    const DEAD_FLAGS: &str = "implicit-def dead $eflags";
    let memory = |pointer: usize, offset: i64| format!("%{pointer}:gr64, 1, $noreg, {offset}, $noreg");
    match inst {
        Inst::Constant(to, number) => format!("%{to}:gr64_nosp = MOV64ri {number}"),
        Inst::Copy(to, from) => format!("%{to}:gr64_nosp = COPY %{from}"),
        Inst::Binary(Binary::Lea, to, left, right) => {
            format!("%{to}:gr64_nosp = LEA64r %{left}, 1, %{right}, 0, $noreg")
        }
        Inst::Binary(operator, to, left, right) => {
            let opcode = ["ADD64rr", "SUB64rr", "IMUL64rr", "XOR64rr"][operator as usize];
            format!("%{to}:gr64_nosp = {opcode} %{left}(tied-def 0), %{right}, {DEAD_FLAGS}")
        }
        Inst::Select { to, compared: [left, right], other, taken, is_inverted } => format!(
            "CMP64rr %{left}, %{right}, implicit-def $eflags\n  \
             %{to}:gr64_nosp = CMOV64rr %{other}(tied-def 0), %{taken}, {}, implicit $eflags",
            condition(is_inverted)
        ),
        Inst::Wide { low, high, left, right } => format!(
            "$rax = COPY %{left}\n  MUL64r %{right}, implicit-def $rax, implicit-def $rdx, {DEAD_FLAGS}, implicit $rax\n  \
             %{low}:gr64_nosp = COPY $rax\n  %{high}:gr64_nosp = COPY $rdx"
        ),
        Inst::Load(to, pointer, offset) => {
            format!(
                "%{to}:gr64_nosp = MOV64rm {} :: (load (s64) from %ir.p{pointer} + {offset})",
                memory(pointer, offset)
            )
        }
        Inst::Store(from, pointer, offset) => {
            format!("MOV64mr {}, %{from} :: (store (s64) into %ir.p{pointer} + {offset})", memory(pointer, offset))
        }
        Inst::Call(to, argument) => format!(
            "$rdi = COPY %{argument}\n  CALL64pcrel32 @g, <regmask $rbx>, implicit $rsp, implicit $rdi, implicit-def $rax\n  \
             %{to}:gr64_nosp = COPY $rax"
        ),
    }
}

pub fn listing(program: &Program) -> String {
    const ARGUMENTS: [&str; REGISTERS] = ["rdi", "rsi", "rdx", "rcx", "r8", "r9", "r10"];
    let mut text = "# Machine code for function f: NoPHIs\n".to_owned();
    for (index, Block { insts, end }) in program.iter().enumerate() {
        let (successors, last) = match *end {
            End::Jump(to) => (format!("  successors: %bb.{to}\n"), format!("JMP_1 %bb.{to}")),
            End::Branch { compared: [left, right], is_inverted, taken, other } => (
                format!("  successors: %bb.{taken}, %bb.{other}\n"),
                format!(
                    "CMP64rr %{left}, %{right}, implicit-def $eflags\n  JCC_1 %bb.{taken}, {}, implicit $eflags\n  JMP_1 %bb.{other}",
                    condition(is_inverted)
                ),
            ),
            End::Return(result) => (String::new(), format!("$rax = COPY %{result}\n  RET 0, $rax")),
        };
        write!(text, "bb.{index}:\n{successors}").unwrap();
        for (register, name) in ARGUMENTS.iter().enumerate().filter(|_| index == 0) {
            writeln!(text, "  %{register}:{} = COPY ${name}", if register < POINTERS { "gr64" } else { "gr64_nosp" })
                .unwrap();
        }
        for &inst in insts {
            writeln!(text, "  {}", print(inst)).unwrap();
        }
        writeln!(text, "  {last}").unwrap();
    }
    text + "# End machine code for function f.\n"
}
