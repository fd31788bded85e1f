//! Reads a table's text.

use super::{Classifier, InstrDesc, Opcode, OperandDesc, PhysReg, Role, Run, Table, packed};
use itertools::Itertools;
use rustc_hash::FxHashMap;
use std::sync::OnceLock;

impl Table {
    pub fn parse(text: &'static str, classifier: Classifier) -> Option<Self> {
        const BYTES_PER_OPCODE: usize = 40;
        let lines = text.lines().filter_map(|line| line.split_once(' ')).collect_vec();
        let names = lines.iter().filter(|(kind, _)| *kind == "register").filter_map(|(_, rest)| rest.split(' ').next());
        let mut table = Self {
            classifier,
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
            table.classes.get_mut(name)?.narrow_size = Some(size);
        }
        (!table.opcodes.is_empty()).then_some(table)
    }

    fn add_line(&mut self, kind: &str, rest: &'static str) -> Option<()> {
        let mut words = rest.split(' ');
        let name = words.next()?;
        let listed = || rest.split_once(" : ").map(|(_, listed)| listed);
        match kind {
            "register" => {
                let runs = words.map(|run| self.parse_run(run)).collect::<Option<_>>()?;
                let id = self.registers.len() as u16;
                let (inside, sub_registers) = (Vec::new(), OnceLock::new());
                self.registers.push(PhysReg { id, name, runs, inside, role: Role::Special, sub_registers });
            }
            "class" => {
                let class = self.classes.entry(name).or_default();
                class.count = words.next()?.parse().ok()?;
                class.member_size = words.next()?.parse().ok()?;
            }
            "members" => {
                let members = listed()?.split(' ').filter_map(|member| self.register_id(member));
                let members = members.map(usize::from).collect();
                self.classes.get_mut(name)?.members = members;
            }
            "parts" => {
                let (parts, classes) = rest.rsplit_once(": ")?;
                for class in classes.split(' ') {
                    self.classes.get_mut(class)?.parts.push(parts);
                }
            }
            "mask" => self.masks.push((name, rest[name.len()..].trim_start())),
            "fold" => self.opcode_mut(name).folds = listed()?,
            "aligned" => {
                for opcode in listed()?.split(' ') {
                    self.opcode_mut(opcode).alignment = name.parse().ok();
                }
            }
            "shape" => {
                let operands = words.take_while(|&word| word != ":").map(parse_operand).collect();
                let letters = name.bytes().filter(u8::is_ascii_lowercase);
                let flags = letters.fold(0, |flags, letter| flags | 1 << (letter - b'a'));
                let results = name.trim_end_matches(char::is_alphabetic).parse().ok()?;
                let desc = &*Box::leak(Box::new(InstrDesc { flags, results, operands }));
                for opcode in listed()?.split(' ') {
                    self.opcode_mut(opcode).descs.push(desc);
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
        let (root, start, size) = text.split(':').collect_tuple()?;
        Some(Run { root: self.register_id(root)?, start: start.parse().ok()?, size: size.parse().ok()? })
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

fn parse_operand(word: &'static str) -> OperandDesc {
    let (class, tie) = word.split_once('=').map_or((word, None), |(class, tie)| (class, tie.parse().ok()));
    OperandDesc {
        class: class.trim_end_matches(['!', '?']),
        resolved: OnceLock::new(),
        is_register: !class.starts_with(['-', '#', '@']) && !class.contains('?'),
        is_early: class.ends_with('!'),
        tie,
    }
}
