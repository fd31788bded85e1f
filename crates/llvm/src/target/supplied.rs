//! A table that the user has made, for another LLVM or another target. It is read along with the dumps.

use super::amdgpu::AmdGpu;
use super::generic::Generic;
use super::hooks::Target;
use super::{Masks, Subtarget, TARGETS};
use crate::table::Table;
use std::fmt;
use std::sync::{Mutex, PoisonError};

const FIRST_WORDS: &str = "target triple ";

pub(crate) struct Supplied {
    text: &'static str,
    pub triple: &'static str,
    /// Each target that it is for.
    subtargets: Vec<Subtarget>,
}

pub fn is_table(text: &str) -> bool {
    // A module of IR has an equals sign here.
    text.strip_prefix(FIRST_WORDS).is_some_and(|triple| triple.starts_with(|first: char| first.is_ascii_alphabetic()))
}

impl Supplied {
    /// The error says what is wrong with the text.
    pub fn read(text: &str) -> Result<&'static Self, String> {
        // A table is never freed, so each is read once.
        static KNOWN: Mutex<Vec<&Supplied>> = Mutex::new(Vec::new());
        let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(same) = known.iter().find(|known| known.text == text) {
            return Ok(same);
        }
        let text: &'static str = text.to_owned().leak();
        let triple = text.lines().next().and_then(|line| line.strip_prefix(FIRST_WORDS)).unwrap_or_default();
        // Targets that differ only in their byte order have the same registers and opcodes.
        let kind = |target: &dyn Target| (target.description().table.name, target.description().pointer_size);
        let targets: Vec<&'static dyn Target> = match super::of_triple(triple).map(kind) {
            Some(own) => TARGETS.into_iter().filter(|&target| kind(target) == own).collect(),
            None if AmdGpu.has_triple(triple) => vec![&AmdGpu],
            None => vec![Box::leak(Box::new(Generic::new(text, triple)?))],
        };
        let subtargets = targets.into_iter().map(|target| subtarget(target, text)).collect::<Result<_, _>>()?;
        let supplied = &*Box::leak(Box::new(Self { text, triple, subtargets }));
        known.push(supplied);
        Ok(supplied)
    }

    pub fn subtarget(&self, name: &str) -> Option<Subtarget> {
        self.subtargets.iter().find(|subtarget| subtarget.description.name == name).copied()
    }

    /// The name of its target, if regscope has no file for that.
    pub fn new_target(&self) -> Option<&'static str> {
        self.subtargets.first().filter(|only| only.hooks.is_generic()).map(|only| only.description.name)
    }
}

fn subtarget(hooks: &'static dyn Target, text: &'static str) -> Result<Subtarget, String> {
    let description = hooks.description();
    let table = Table::parse(text, description.classifier).ok_or("some of its lines are not those of a table")?;
    if let Some(missing) = description.needed_registers().find(|name| table.register(name).is_none()) {
        return Err(format!("it has no register {missing}"));
    }
    Ok(Subtarget { hooks, description, table: Box::leak(Box::new(table)), masks: Box::leak(Box::<Masks>::default()) })
}

impl fmt::Debug for Supplied {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the table for {}", self.triple)
    }
}
