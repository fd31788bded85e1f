//! Seeded edits that a wrong allocator might make, to GCC's dump and to its assembly alike. `-dp` ties the two together:
//! it ends each line of assembly with its instruction's UID.

use fastrand::Rng;
use itertools::Itertools;
use std::ops::Range;

/// A register is replaced by one that is named within this many instructions above.
const REACH: usize = 12;
const MAX_TRIES: usize = 10_000;

pub struct Edit {
    pub kind: &'static str,
    pub dump: String,
    pub assembly: String,
}

/// An instruction that is one line of assembly.
struct Insn {
    rtl: Range<usize>,
    line: Range<usize>,
}

pub struct Compiled<'a> {
    dump: &'a str,
    assembly: &'a str,
    target: &'a str,
    insns: Vec<Insn>,
}

/// A hard register as the dump writes it: `(reg:SI 3 bx`.
struct Register<'a> {
    mode: &'a str,
    /// Where its number and its name are.
    place: Range<usize>,
    number: &'a str,
    name: &'a str,
}

fn offset_in(whole: &str, part: &str) -> usize {
    part.as_ptr() as usize - whole.as_ptr() as usize
}

fn range_in(whole: &str, part: &str) -> Range<usize> {
    offset_in(whole, part)..offset_in(whole, part) + part.len()
}

fn registers(rtl: &str) -> impl Iterator<Item = Register<'_>> {
    rtl.split("(reg").skip(1).filter_map(move |rest| {
        let (mode, number, name) = rest.split_once(':')?.1.split([' ', ')']).next_tuple()?;
        Some(Register { mode, place: offset_in(rtl, number)..range_in(rtl, name).end, number, name })
    })
}

/// Replaces whole words of a line of assembly, ahead of the remark that `-dp` adds. `None` if there is none to replace.
fn replace_words(line: &str, old: &[String], new: &[String]) -> Option<String> {
    let (code, remark) = line.split_at(line[..line.find("\t[c=")?].rfind('\t')?);
    let is_word = |c: char| c.is_ascii_alphanumeric() || c == '-';
    let pieces = code.chars().chunk_by(|&c| is_word(c));
    let replace = |word: String| old.iter().position(|old| *old == word).map_or(word, |index| new[index].clone());
    let edited: String = pieces.into_iter().map(|(_, piece)| replace(piece.collect())).collect();
    (edited != code).then(|| edited + remark)
}

impl<'a> Compiled<'a> {
    pub fn new(dump: &'a str, assembly: &'a str, function: &str, target: &'a str) -> Self {
        let listing = dump.split(";; Function ").find(|part| part.starts_with(&format!("{function} "))).unwrap_or("");
        let body = assembly.split(&format!("\n{function}:")).nth(1).and_then(|rest| rest.split("\t.size").next());
        let lines = body.unwrap_or("").split_inclusive('\n').filter(|line| !line.starts_with("\t.cfi")).collect_vec();
        let uid = |line: &'a str| line.split_once("\t[c=")?.0.rsplit([' ', '\t']).next();
        // An instruction may have more lines, which have no UID.
        let goes_on = |line: &&'a str| line.starts_with('\t') && uid(line).is_none();
        let insn = |(line, next): (&&'a str, &&'a str)| {
            let start = listing.rfind(&format!("\n(insn {} ", uid(line).filter(|_| !goes_on(next))?))? + 1;
            let rest = listing[start..].split_inclusive('\n').skip(1).find(|line| !line.starts_with(' '))?;
            Some(Insn { rtl: offset_in(dump, listing) + start..offset_in(dump, rest), line: range_in(assembly, line) })
        };
        Self { dump, assembly, target, insns: lines.iter().tuple_windows().filter_map(insn).collect() }
    }

    pub fn edits(&self, random: &mut Rng) -> impl Iterator<Item = Edit> {
        let edit = move |_| {
            let index = random.choice(0..self.insns.len())?;
            match random.usize(..8) {
                0 => Some(self.replace("deleted", &self.insns[index], "", "")),
                1 => self.exchange(index),
                2..5 => self.change_slot(&self.insns[index], random),
                _ => self.change_register(index, random),
            }
        };
        (0..MAX_TRIES).filter_map(edit).unique_by(|edit| edit.assembly.clone())
    }

    fn replace(&self, kind: &'static str, insn: &Insn, rtl: &str, line: &str) -> Edit {
        let (mut dump, mut assembly) = (self.dump.to_owned(), self.assembly.to_owned());
        dump.replace_range(insn.rtl.clone(), rtl);
        assembly.replace_range(insn.line.clone(), line);
        Edit { kind, dump, assembly }
    }

    fn text(&self, insn: &Insn) -> (&'a str, &'a str) {
        (&self.dump[insn.rtl.clone()], &self.assembly[insn.line.clone()])
    }

    fn exchange(&self, index: usize) -> Option<Edit> {
        let (first, second) = (&self.insns[index], self.insns.get(index + 1)?);
        if (first.rtl.end, first.line.end) != (second.rtl.start, second.line.start) {
            return None;
        }
        let both = Insn { rtl: first.rtl.start..second.rtl.end, line: first.line.start..second.line.end };
        let (first, second) = (self.text(first), self.text(second));
        Some(self.replace("exchanged", &both, &[second.0, first.0].concat(), &[second.1, first.1].concat()))
    }

    fn change_slot(&self, insn: &Insn, random: &mut Rng) -> Option<Edit> {
        let (rtl, line) = self.text(insn);
        let address = &rtl[..rtl.find("%sfp")?];
        let constant = address[address.rfind("(mem")?..].split_once("(const_int ")?.1.split(')').next()?;
        let old: i64 = constant.split(' ').next()?.parse().ok()?;
        let new = old + random.choice([-16, -8, -4, 4, 8, 16])?;
        let mut rtl = rtl.to_owned();
        rtl.replace_range(range_in(address, constant), &format!("{new} [{new:#x}]"));
        // An immediate that equals the offset would change too.
        let is_alone = self.text(insn).0.matches(&format!("(const_int {old} ")).count() == 1;
        let line = replace_words(line, &[old.to_string()], &[new.to_string()]).filter(|_| is_alone)?;
        Some(self.replace("another slot", insn, &rtl, &line))
    }

    /// Wherever the instruction names it.
    fn change_register(&self, index: usize, random: &mut Rng) -> Option<Edit> {
        let (insn, above) = (&self.insns[index], &self.insns[random.usize(index.saturating_sub(REACH)..=index)]);
        let ((rtl, line), (other, _)) = (self.text(insn), self.text(above));
        let old = random.choice(registers(rtl).collect_vec())?;
        let new = random.choice(registers(other).collect_vec())?;
        let line = replace_words(line, &self.spellings(&old)?, &self.spellings(&new)?)?;
        let mut edited = rtl.to_owned();
        for named in registers(rtl).filter(|named| named.name == old.name).collect_vec().iter().rev() {
            self.spellings(named)?;
            edited.replace_range(named.place.clone(), &other[new.place.clone()]);
        }
        Some(self.replace("another register", insn, &edited, &line))
    }

    /// What the assembly calls a general register, by width. `None` for any other, and for a value that takes several.
    fn spellings(&self, register: &Register) -> Option<Vec<String>> {
        let is_narrow = matches!(self.target, "i386" | "arm");
        if !["QI", "HI", "SI", "DI"].contains(&register.mode) || (is_narrow && register.mode == "DI") {
            return None;
        }
        let name = register.name.trim_start_matches('%');
        let is_numbered = |letter| name.strip_prefix(letter).is_some_and(|number: &str| number.parse::<u8>().is_ok());
        let words = match (self.target, name) {
            ("x86-64" | "i386", "ax" | "bx" | "cx" | "dx") => format!("r{name} e{name} {name} {0}l {0}h", &name[..1]),
            ("x86-64" | "i386", "si" | "di" | "bp") => format!("r{name} e{name} {name} {name}l {name}h"),
            ("x86-64", _) if is_numbered('r') => format!("{name} {name}d {name}w {name}b {name}h"),
            ("aarch64", _) if is_numbered('x') => format!("{name} w{}", &name[1..]),
            ("riscv64", _) if is_numbered('a') || is_numbered('s') || is_numbered('t') => name.into(),
            ("arm" | "s390x", _) if is_numbered('r') || matches!(name, "ip" | "lr") => name.into(),
            // Its other registers are named by small numbers too. In an address, r0 means zero.
            ("powerpc64le", _) if register.number == name && name != "0" => format!("r{name}"),
            _ => return None,
        };
        Some(words.split(' ').map(String::from).collect())
    }
}
