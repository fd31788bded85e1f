//! Reads a table's text.

use super::{Access, Classifier, Extension, InstrDesc, Kind, Opcode, OperandDesc, PhysReg, Role, Run, Table, packed};
use itertools::Itertools;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::sync::OnceLock;

/// No register is larger, and no tuple has more members.
const MAX_SIZE: u32 = 4096;

impl Table {
    pub fn parse(text: &'static str, classifier: Classifier) -> Option<Self> {
        const BYTES_PER_OPCODE: usize = 40;
        let lines = text.lines().filter_map(|line| line.trim_end().split_once(' ')).collect_vec();
        let names = lines.iter().filter(|(kind, _)| *kind == "register").filter_map(|(_, rest)| rest.split(' ').next());
        if names.clone().count() >= u16::MAX.into() {
            return None;
        }
        let mut table = Self {
            classifier,
            versions: Vec::new(),
            registers: Vec::new(),
            short_names: names.clone().zip(0..).filter_map(|(name, id)| Some((packed(name)?, id))).collect(),
            long_names: names.zip(0..).filter(|(name, _)| packed(name).is_none()).collect(),
            classes: FxHashMap::default(),
            masks: Vec::new(),
            opcodes: FxHashMap::with_capacity_and_hasher(text.len() / BYTES_PER_OPCODE, Default::default()),
        };
        for (kind, rest) in lines {
            table.add_line(kind, rest)?;
        }
        table.settle_roots();
        for &(name, size) in classifier.narrow_classes {
            table.classes.entry(name).and_modify(|class| class.narrow_size = Some(size));
        }
        (!table.opcodes.is_empty()).then_some(table)
    }

    fn add_line(&mut self, kind: &str, rest: &'static str) -> Option<()> {
        let mut words = rest.split(' ');
        let name = words.next()?;
        let listed = || rest.split_once(" : ").map(|(_, listed)| listed);
        match kind {
            "register" => {
                let runs = words.map(|run| self.parse_run(run)).collect::<Option<SmallVec<_>>>()?;
                runs.first()?;
                let id = self.registers.len() as u16;
                let (inside, sub_registers) = (Vec::new(), OnceLock::new());
                self.registers.push(PhysReg { id, name, runs, inside, role: Role::Special, sub_registers });
            }
            "class" => {
                let class = self.classes.entry(name).or_default();
                class.count = size(words.next()?)?;
                class.member_size = size(words.next()?)?;
            }
            "members" => {
                let members = listed()?.split(' ').filter_map(|member| self.register_id(member));
                let members = members.map(usize::from).collect();
                self.classes.get_mut(name)?.members = members;
            }
            "parts" => {
                let (parts, classes) = rest.rsplit_once(": ")?;
                let runs = parts.split([' ', ',']).filter_map(|run| run.split_once(':'));
                for (start, length) in runs {
                    start.parse::<u16>().ok().zip(size(length))?;
                }
                for class in classes.split(' ') {
                    let known = &mut self.classes.get_mut(class)?.parts;
                    let is_preferred = self.classifier.preferred_part.is_some_and(|index| parts.contains(index));
                    known.insert(if is_preferred { 0 } else { known.len() }, parts);
                }
            }
            "versions" => self.versions = words.filter_map(|version| version.parse().ok()).collect(),
            "mask" => self.masks.push((name, rest[name.len()..].trim_start())),
            "fold" => self.opcode_mut(name).folds.push(listed()?),
            "target" if name == "load" || name == "store" => {
                let access = Access::of(size(words.next()?)?, Extension::Unknown);
                let kind = if name == "load" { Kind::Load(access) } else { Kind::Store(access) };
                for opcode in words {
                    self.opcodes.get_mut(opcode)?.kind = kind.into();
                }
            }
            "aligned" => {
                for opcode in listed()?.split(' ') {
                    self.opcode_mut(opcode).alignment = name.parse().ok();
                }
            }
            "uses" | "defines" => {
                let register = self.register_id(name)?;
                for opcode in listed()?.split(' ') {
                    let opcode = self.opcode_mut(opcode);
                    if kind == "uses" { &mut opcode.implicit_uses } else { &mut opcode.implicit_defs }.push(register);
                }
            }
            "shape" => {
                let operands =
                    words.take_while(|&word| word != ":").map(|word| parse_operand(word, self.classifier)).collect();
                let letters = name.bytes().filter(u8::is_ascii_lowercase);
                let flags = letters.fold(0, |flags, letter| flags | 1 << (letter - b'a'));
                let results = name.trim_end_matches(char::is_alphabetic).parse().ok()?;
                let desc = &*Box::leak(Box::new(InstrDesc { flags, results, operands }));
                for opcode in listed()?.split(' ') {
                    let opcode = self.opcode_mut(opcode);
                    opcode.descs.push(desc);
                    opcode.flags |= flags;
                }
            }
            _ => {}
        }
        Some(())
    }

    fn opcode_mut(&mut self, name: &'static str) -> &mut Opcode {
        self.opcodes.entry(name).or_insert_with(|| Opcode { name, ..Opcode::default() })
    }

    fn parse_run(&self, text: &str) -> Option<Run> {
        let (root, start, length) = text.split(':').collect_tuple()?;
        let start = start.parse().ok().filter(|&start| start < MAX_SIZE)?;
        Some(Run { root: self.register_id(root)?, start, size: size(length)? })
    }

    /// A register that only old versions have may name a root that newer ones put inside a wider register.
    fn settle_roots(&mut self) {
        for id in 0..self.registers.len() {
            let mut runs = self.registers[id].runs.clone();
            for run in &mut runs {
                run.root = self.register_at(run.root).roots().next().unwrap_or(run.root);
            }
            if let [run] = runs[..] {
                self.registers[usize::from(run.root)].inside.push(id as u16);
            }
            let root = runs.first().map_or("", |run| self.register_at(run.root).name);
            self.registers[id].role = (self.classifier.role)(root);
            self.registers[id].runs = runs;
        }
    }
}

fn size(word: &str) -> Option<u32> {
    word.parse().ok().filter(|size| (1..=MAX_SIZE).contains(size))
}

fn parse_operand(word: &'static str, classifier: Classifier) -> OperandDesc {
    let (class, tie) = word.split_once('=').map_or((word, None), |(class, tie)| (class, tie.parse().ok()));
    let name = class.trim_end_matches(['!', '&', '?']);
    let narrower = classifier.pointer_classes.iter().find(|&&(wide, _)| wide == name && class.contains('?'));
    OperandDesc {
        class: narrower.map_or(name, |&(_, narrow)| narrow),
        resolved: OnceLock::new(),
        is_register: !class.starts_with(['-', '#', '@']) && !class.contains('?'),
        is_optional_result: class.contains('&'),
        is_early: class.ends_with('!'),
        tie,
    }
}
