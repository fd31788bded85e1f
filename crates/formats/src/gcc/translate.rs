//! From an instruction's RTL to a [`Step`]. RTL says what it does itself, so no opcode has a table.

use super::bases::Bases;
use super::invariant::Invariant;
use super::listing::{Insn, Kind};
use super::rtl::{self, Rtx};
use super::step::{Call, Destination, Expr, Memory, Operation, Place, Runs, Set, Step, slice};
use super::storage::{self, Storage};
use super::{constants, flow, mode};
use compact_str::CompactString;
use regscope_core::ir::Side;

/// They do more than compute, or may give another result each time.
const IMPURE: [&str; 9] = [
    "unspec_volatile",
    "asm_operands",
    "asm_input",
    "trap_if",
    "prefetch",
    "call",
    "return",
    "simple_return",
    "eh_return",
];
const NOT_MODELLED: [&str; 5] = ["cond_exec", "sequence", "const_poly_int", "concat", "concatn"];
/// Two inputs of an asm that `%` lets change places.
pub const EITHER_ORDER: &str = "either";
/// The modes in which comparing a sum with one of its addends gives the carry, on x86, Arm and s390x.
const CARRY_MODES: [&str; 5] = ["CCC", "CC_C", "CC_ADC", "CCL1", "CCZ"];

/// What is not understood.
type Translated<T> = Result<T, String>;

pub struct Translator<'t> {
    pub storage: &'t mut Storage,
    pub bases: &'t Bases,
    pub side: Side,
    pub increments: Vec<Set>,
}

fn set(to: Destination, from: Expr) -> Set {
    Set { to, from, value: None }
}

fn is_same(left: &Rtx, right: &Rtx) -> bool {
    let heads = (left.code, left.mode, left.word(0), left.operands.len())
        == (right.code, right.mode, right.word(0), right.operands.len());
    heads && left.operands.iter().zip(&right.operands).all(|(left, right)| is_same(left, right))
}

impl Translator<'_> {
    pub fn step(&mut self, insn: &Insn) -> Step {
        let mut step = Step::default();
        if let Err(trouble) = self.fill(insn, &mut step) {
            step = Step { trouble: Some(trouble), ..Step::default() };
        }
        let increments = std::mem::take(&mut self.increments);
        if let (Side::Before, [_]) = (self.side, &step.sets[..]) {
            let note =
                insn.note("REG_EQUIV").map(|note| (note, true)).or(insn.note("REG_EQUAL").map(|note| (note, false)));
            step.note = note.and_then(|(note, is_lasting)| Some((self.expr(note).ok()?, is_lasting)));
            self.increments.clear();
        }
        Step { increments, ..step }
    }

    fn fill(&mut self, insn: &Insn, step: &mut Step) -> Translated<()> {
        step.is_marker = matches!(insn.pattern().code, "use" | "clobber");
        // After allocation a marker makes no code, and may keep a pseudo or a stale offset.
        if insn.plain_target().is_some() || (step.is_marker && self.side == Side::After) {
            return Ok(());
        }
        for part in insn.pattern().parts() {
            match (part.code, &part.operands[..]) {
                ("set", [to, from]) if to.code == "pc" => {
                    let read = flow::conditional(insn).map_or(from, |[condition, ..]| condition);
                    step.uses.push(self.without_labels(read)?);
                }
                ("set", [to, from]) => step.sets.push(self.set(to, from)?),
                ("clobber", [to]) => step.clobbers.push(self.destination(to)?),
                ("use", [read]) => step.uses.push(self.without_labels(read)?),
                _ => step.uses.push(self.expr(part)?),
            }
        }
        if insn.kind == Kind::Call {
            let mut call = Call::default();
            for entry in insn.usage() {
                match (entry.code, &entry.operands[..]) {
                    ("use", [register]) => call.arguments.extend(self.hard_register(register)),
                    ("clobber", [register]) if register.code == "reg" => {
                        step.clobbers.push(self.destination(register)?)
                    }
                    ("set", [result, argument]) => {
                        call.returns_argument = self.hard_register(result).zip(self.hard_register(argument));
                    }
                    // The stores that passed arguments in memory are checked on their own.
                    ("clobber", [_]) => {}
                    _ => return Err(format!("a call has `{}` in its list of uses", entry.code)),
                }
            }
            step.call = Some(Box::new(call));
        }
        Ok(())
    }

    fn hard_register(&mut self, rtx: &Rtx) -> Option<Runs> {
        let is_hard = rtx.code == "reg" && !storage::is_pseudo(rtx);
        Some(is_hard.then(|| self.expr(rtx).ok())??.place()?.runs.clone())
    }

    /// Where a jump goes is compared by following it.
    fn without_labels(&mut self, rtx: &Rtx) -> Translated<Expr> {
        if matches!(rtx.code, "label_ref" | "pc") {
            return Ok(Expr::Invariant(Invariant::default()));
        }
        if rtx.code != "if_then_else" {
            return self.expr(rtx);
        }
        let inputs = rtx.operands.iter().map(|operand| self.without_labels(operand)).collect::<Result<_, _>>()?;
        Ok(Expr::operation(rtx.code, 0, inputs))
    }

    fn size(&self, rtx: &Rtx) -> Translated<u32> {
        mode::size(rtx.mode, self.storage.target)
            .ok_or_else(|| format!("the mode {} has no size that is known", rtx.mode))
    }

    fn set(&mut self, to: &Rtx, from: &Rtx) -> Translated<Set> {
        Ok(match (to.code, &to.operands[..]) {
            ("strict_low_part", [part]) => match self.destination(part)? {
                Destination::Place(place, _) => set(Destination::Place(place, Runs::new()), self.expr(from)?),
                other => set(other, self.expr(from)?),
            },
            ("zero_extract", [whole, width, position]) => {
                // Big-endian targets count these bits from the other end, so the operation is not folded there.
                let code = if self.storage.target.is_big_endian { "insert_from_top" } else { "insert" };
                let mut inputs: Vec<_> = [whole, from, width, position]
                    .into_iter()
                    .map(|input| self.expr(input))
                    .collect::<Result<_, _>>()?;
                if width.code == "const_int" && width.number(0) == Some(8) && !self.storage.target.is_big_endian {
                    keep_low_byte(&mut inputs[1]);
                }
                set(
                    self.destination(whole)?,
                    Expr::operation(format!("{code}:{}", whole.mode), self.size(whole)?, inputs),
                )
            }
            _ => set(self.destination(to)?, self.expr(from)?),
        })
    }

    /// Of a `reg`, or a `subreg` of one.
    fn place(&mut self, rtx: &Rtx, register: &Rtx) -> Translated<(Place, Runs)> {
        self.size(register).and(self.size(rtx))?;
        let parts = match rtx.code {
            "reg" => self.storage.register(self.side, rtx, rtx.mode),
            _ => self.storage.subregister(self.side, rtx, register),
        };
        let (runs, rest) =
            parts.ok_or_else(|| format!("register {} has no part of the mode {}", register.word(0), rtx.mode))?;
        Ok((Place { runs, origin: storage::origin(register), ..Place::default() }, rest))
    }

    fn pinned(&self, register: &Rtx) -> Option<(u32, &Invariant)> {
        let number = register.id().filter(|_| !storage::is_pseudo(register))?;
        Some((number, self.bases.pinned.get(&number)?))
    }

    fn destination(&mut self, rtx: &Rtx) -> Translated<Destination> {
        let inner = if rtx.code == "subreg" { rtx.operands.first().unwrap_or(rtx) } else { rtx };
        match inner.code {
            "reg" => match self.pinned(inner) {
                Some((number, _)) => Ok(Destination::Pinned(number)),
                None => self.place(rtx, inner).map(|(place, rest)| Destination::Place(place, rest)),
            },
            "mem" => self.memory(rtx).map(Destination::Memory),
            "scratch" | "const_int" => Ok(Destination::Nowhere),
            // A call returns a structure in registers of several modes.
            "parallel" => {
                let (mut registers, mut runs, mut rests) = (Vec::new(), Runs::new(), Runs::new());
                rtx.walk(&mut |part| registers.extend((part.code == "reg").then_some(part)));
                for register in registers {
                    let (place, rest) = self.place(register, register)?;
                    runs.extend(place.runs);
                    rests.extend(rest);
                }
                Ok(Destination::Place(Place { runs, ..Place::default() }, rests))
            }
            code => Err(format!("`{code}` is written to")),
        }
    }

    /// Of a `mem`, or a `subreg` of one.
    fn memory(&mut self, rtx: &Rtx) -> Translated<Box<Memory>> {
        let (size, inner) = (self.size(rtx)?, rtx.operands.first().ok_or("a `mem` has no address")?);
        if rtx.code == "subreg" {
            let Memory { address, .. } = *self.memory(inner)?;
            let offset = Expr::Invariant(Invariant::number(rtx.number(0).unwrap_or(0).into()));
            let mut memory = self.memory_at(inner, self.sum(address, offset), size);
            memory.node = std::ptr::from_ref(rtx).addr();
            return Ok(memory);
        }
        let stride = |sign: i128| Expr::Invariant(Invariant::number(sign * i128::from(size)));
        let (register, next) = match (inner.code, &inner.operands[..]) {
            ("pre_inc" | "post_inc", [register]) => {
                (register, self.expr(register).map(|old| self.sum(old, stride(1)))?)
            }
            ("pre_dec" | "post_dec", [register]) => {
                (register, self.expr(register).map(|old| self.sum(old, stride(-1)))?)
            }
            ("pre_modify" | "post_modify", [register, next]) => (register, self.expr(next)?),
            _ => return self.expr(inner).map(|address| self.memory_at(rtx, address, size)),
        };
        let address = if inner.code.starts_with("pre") { next.clone() } else { self.expr(register)? };
        let increment = set(self.destination(register)?, next);
        // An asm repeats its inputs for each output.
        if self.increments.iter().all(|other| other.to.runs() != increment.to.runs()) {
            self.increments.push(increment);
        }
        Ok(self.memory_at(rtx, address, size))
    }

    fn sum(&self, left: Expr, right: Expr) -> Expr {
        let word = self.storage.target.word;
        Expr::operation(if word == 8 { "plus:DI" } else { "plus:SI" }, word, vec![left, right])
    }

    fn memory_at(&self, rtx: &Rtx, address: Expr, size: u32) -> Box<Memory> {
        // The offset, the size and the alignment change when a part is taken.
        let class = rtx.attributes.rsplit_once(" S").map_or(rtx.attributes, |(head, _)| head);
        Box::new(Memory {
            address,
            size,
            node: std::ptr::from_ref(rtx).addr(),
            class: class.rsplit_once('+').map_or(class, |(head, _)| head).into(),
            is_volatile: rtx.has_flag('v'),
            is_constant: rtx.has_flag('u'),
            known: None,
        })
    }

    fn expr(&mut self, rtx: &Rtx) -> Translated<Expr> {
        if let Some(constant) = constants::read(rtx, self.storage.target) {
            return Ok(Expr::Invariant(constant));
        }
        let inner = if rtx.code == "subreg" { rtx.operands.first().unwrap_or(rtx) } else { rtx };
        match (inner.code, &inner.operands[..]) {
            ("reg", _) => match self.pinned(inner) {
                Some((_, value)) => Ok(Expr::Invariant(value.clone())),
                None => self.place(rtx, inner).map(|(place, _)| Expr::Place(place)),
            },
            ("mem", _) => self.memory(rtx).map(Expr::Memory),
            ("const", [constant]) if rtx.code == "const" => self.expr(constant),
            (code, _) if NOT_MODELLED.contains(&code) => Err(format!("`{code}` is not modelled")),
            _ => self.operation(rtx).map(Expr::Operation),
        }
    }

    fn operation(&mut self, rtx: &Rtx) -> Translated<Operation> {
        let mut name = CompactString::from(rtx.code);
        // `high` has the same part of a symbol in any mode. An asm's last words are its place in the source.
        let (mode, words) = match rtx.code {
            "high" => ("", 0),
            "asm_input" => ("", 1),
            "asm_operands" => (rtx.mode, 3),
            _ => (rtx.mode, usize::MAX),
        };
        for word in rtx.words.iter().take(words).chain(Some(&mode).filter(|mode| !mode.is_empty())) {
            name.extend([":", word]);
        }
        let inputs = match (rtx.code, &rtx.operands[..]) {
            ("asm_operands", [inputs, constraints, ..]) => self.asm_inputs(inputs, constraints)?,
            // What is called is an address, and nothing is loaded from it.
            ("call", [callee, rest @ ..]) => self.inputs(callee.operands.iter().chain(rest))?,
            // The factors may change places while the sign stays with the first.
            ("fma" | "mult", [first, rest @ ..]) if first.code == "neg" => {
                name.insert_str(rtx.code.len(), ":negated");
                self.inputs(first.operands.iter().chain(rest))?
            }
            ("compare", [left, right]) if CARRY_MODES.contains(&rtx.mode) => {
                match self.symmetric_inputs(rtx.mode, left, right)? {
                    Some(inputs) => {
                        name.insert_str(0, "symmetric:");
                        inputs
                    }
                    None => self.inputs(rtx.operands.iter())?,
                }
            }
            _ => self.inputs(rtx.operands.iter())?,
        };
        Ok(Operation { name, size: self.size(rtx)?, inputs, is_pure: !IMPURE.contains(&rtx.code) })
    }

    fn inputs<'r, 'a: 'r>(&mut self, operands: impl Iterator<Item = &'r Rtx<'a>>) -> Translated<Vec<Expr>> {
        let flat =
            operands.flat_map(|it| if it.code == rtl::VECTOR { &it.operands[..] } else { std::slice::from_ref(it) });
        flat.map(|operand| self.expr(operand)).collect()
    }

    fn asm_inputs(&mut self, inputs: &Rtx, constraints: &Rtx) -> Translated<Vec<Expr>> {
        let mut all = self.inputs(inputs.operands.iter())?;
        let commutes = constraints.operands.iter().position(|constraint| constraint.word(0).contains('%'));
        if let Some(first) = commutes.filter(|first| first + 1 < all.len()) {
            let pair = all.drain(first..first + 2).collect();
            all.insert(first, Expr::operation(EITHER_ORDER, 0, pair));
        }
        Ok(all)
    }

    /// Comparisons whose operands may change places though they are not side by side, written so that they are.
    fn symmetric_inputs(&mut self, mode: &str, left: &Rtx, right: &Rtx) -> Translated<Option<Vec<Expr>>> {
        if mode == "CCZ" {
            // -a = b says that a + b = 0.
            let negated = left.operands.first().filter(|_| left.code == "neg");
            let pair = vec![self.expr(negated.unwrap_or(left))?, self.expr(right)?];
            let is_sum = Expr::Invariant(Invariant::number(negated.is_some().into()));
            return Ok(Some(vec![Expr::operation(EITHER_ORDER, 0, pair), is_sum]));
        }
        // A sum has carried if it is below either addend. With a carry in, both sides are widened first.
        let mut addends = Vec::new();
        left.walk(&mut |part| addends.extend(part.operands.iter().filter(|_| part.code == "plus")));
        let is_addend = |rtx: &Rtx| addends.iter().any(|addend| is_same(addend, rtx));
        let only_addend = match (right.code, &right.operands[..]) {
            ("plus", terms) => {
                terms.iter().all(|term| term.code == "ltu" || term.operands.first().is_some_and(is_addend))
            }
            _ => is_addend(right),
        };
        Ok(if only_addend { Some(vec![self.expr(left)?]) } else { None })
    }
}

/// An inserted byte is spelt as a wider `subreg`, whose other bytes a reload need not bring.
fn keep_low_byte(source: &mut Expr) {
    match source {
        Expr::Place(place) => place.runs = slice(&place.runs, 0, 1),
        Expr::Memory(memory) => memory.size = 1,
        Expr::Invariant(_) | Expr::Operation(_) => {}
    }
}
