//! Compares the listings before and after allocation: nothing may be lost, changed, reordered or redirected, and
//! nothing added but moves, and blocks that only move and jump.
//!
//! A format says which instructions match by giving them equal keys.

use crate::ir::{BlockId, Line, Site};
use crate::{Finding, Fragment, Phrase, Rule, phrase, rule};
use compact_str::CompactString;
use rustc_hash::{FxHashMap, FxHashSet};

/// Block 0 is the entry. In the listing after allocation, blocks and instructions are numbered as the function's.
#[derive(Debug, Default)]
pub struct Listing {
    pub line: Line,
    pub parameters: Vec<String>,
    pub blocks: Vec<Block>,
}

#[derive(Debug, Default)]
pub struct Block {
    pub name: CompactString,
    pub parameters: Vec<String>,
    pub instructions: Vec<Instruction>,
}

#[derive(Debug)]
pub struct Instruction {
    pub key: CompactString,
    /// All of the instruction that allocation may not change, its targets aside.
    pub shape: String,
    /// As messages show it.
    pub text: String,
    pub role: Role,
    pub line: Line,
    /// Every block that it may go to, the exception handler included, in an order that is part of its meaning.
    pub targets: Vec<Target>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Ordinary,
    /// The allocator may delete it.
    Removable,
    /// The allocator may add one.
    Copy,
    /// Only the allocator may add one.
    Spill,
    /// An unconditional jump. The allocator may add one.
    Jump,
}

#[derive(Clone, Debug)]
pub struct Target {
    pub block: BlockId,
    pub arguments: Vec<String>,
}

/// The first original instruction that an edge leads to, and the values that it passes there.
#[derive(Clone, PartialEq)]
struct Destination<'a> {
    key: &'a str,
    block_parameters: &'a [String],
    arguments: Vec<&'a str>,
}

impl Listing {
    fn instructions(&self) -> impl Iterator<Item = (Site, &Instruction)> {
        self.blocks.iter().enumerate().flat_map(|(block, Block { instructions, .. })| {
            instructions
                .iter()
                .zip(0..)
                .map(move |(instruction, inst)| (Site::Inst(BlockId::new(block), inst), instruction))
        })
    }

    /// Follows an edge through blocks that hold nothing in `shared`. `None` if those loop or end.
    fn destination<'a>(&'a self, target: &'a Target, shared: &FxHashSet<&str>) -> Option<Destination<'a>> {
        let mut block = &self.blocks[target.block.index()];
        let mut arguments: Vec<&str> = target.arguments.iter().map(String::as_str).collect();
        // The values that the parameters of the blocks passed through stand for.
        let mut passed: FxHashMap<&str, &str> = FxHashMap::default();
        for _ in 0..self.blocks.len() {
            if let Some(first) = block.instructions.iter().find(|instruction| shared.contains(&*instruction.key)) {
                return Some(Destination { key: &first.key, block_parameters: &block.parameters, arguments });
            }
            let next = block.instructions.last().filter(|last| last.role == Role::Jump)?.targets.first()?;
            passed.extend(block.parameters.iter().map(String::as_str).zip(arguments));
            arguments = next.arguments.iter().map(|name| passed.get(name.as_str()).copied().unwrap_or(name)).collect();
            block = &self.blocks[next.block.index()];
        }
        None
    }

    /// For each instruction in `shared`, the next one of them in its block, or past the added jumps that end it.
    fn successors<'a>(&'a self, shared: &FxHashSet<&str>) -> FxHashMap<&'a str, &'a str> {
        let mut successors = FxHashMap::default();
        for block in &self.blocks {
            let jump = block.instructions.last().filter(|last| last.role == Role::Jump && !shared.contains(&*last.key));
            let beyond = jump.and_then(|jump| self.destination(jump.targets.first()?, shared));
            let mut next = beyond.map(|destination| destination.key);
            for instruction in block.instructions.iter().rev().filter(|instruction| shared.contains(&*instruction.key))
            {
                successors.extend(next.replace(&instruction.key).map(|next| (&*instruction.key, next)));
            }
        }
        successors
    }
}

/// The rules that the allocator's input must obey on its own.
pub fn check_input(before: &Listing) -> Vec<Finding> {
    let mut findings = duplicates(before, rule::DUPLICATE_ID.in_input());
    for (site, instruction) in before.instructions().filter(|(_, instruction)| instruction.role == Role::Spill) {
        let message = phrase![Fragment::code(&instruction.text), " is a spill or reload, yet allocation has not begun"];
        findings.push(Finding::new(rule::ALREADY_ALLOCATED, instruction.line, message).at(site));
    }
    findings
}

/// The rules that the allocator's output must obey on its own.
pub fn check_output(after: &Listing) -> Vec<Finding> {
    duplicates(after, rule::DUPLICATE_ID)
}

fn duplicates(listing: &Listing, rule: Rule) -> Vec<Finding> {
    let mut seen = FxHashSet::default();
    let repeats = listing.instructions().filter(|(_, instruction)| !seen.insert(&instruction.key));
    let finding = |(site, instruction): (Site, &Instruction)| {
        let message = phrase!["two instructions have the id ", Fragment::code(&instruction.key)];
        Finding::new(rule.clone(), instruction.line, message).at(site)
    };
    repeats.map(finding).collect()
}

/// Every rule, on both listings. Sites are those of `after`.
pub fn compare(before: &Listing, after: &Listing) -> Vec<Finding> {
    let mut findings = check_input(before);
    findings.iter_mut().for_each(|finding| finding.site = None);
    findings.extend(check_output(after));
    if !findings.is_empty() {
        return findings;
    }
    let originals: FxHashMap<&str, &Instruction> = before.instructions().map(|(_, old)| (&*old.key, old)).collect();
    let shared = after.instructions().map(|(_, new)| &*new.key).filter(|key| originals.contains_key(key)).collect();
    let mut comparison = Comparison { before, after, originals, shared, findings };
    comparison.parameters();
    comparison.membership();
    comparison.added_loops();
    comparison.order();
    comparison.edges();
    comparison.findings
}

struct Comparison<'a> {
    before: &'a Listing,
    after: &'a Listing,
    originals: FxHashMap<&'a str, &'a Instruction>,
    /// The keys that both listings have.
    shared: FxHashSet<&'a str>,
    findings: Vec<Finding>,
}

impl Comparison<'_> {
    fn report(&mut self, rule: Rule, site: Site, instruction: &Instruction, diagnostic: Phrase) {
        let message = phrase![Fragment::code(&instruction.text), diagnostic];
        self.findings.push(Finding::new(rule, instruction.line, message).at(site));
    }

    fn describe(&self, key: Option<&str>) -> Phrase {
        key.map_or_else(|| phrase!["nothing"], |key| phrase![Fragment::code(&self.originals[key].text)])
    }

    fn parameters(&mut self) {
        if self.before.parameters != self.after.parameters {
            let list = |listing: &Listing| Fragment::Code(format!("({})", listing.parameters.join(", ")));
            let message = phrase!["the parameters were ", list(self.before), " and are now ", list(self.after)];
            self.findings.push(Finding::new(rule::PARAMETERS, self.after.line, message).at(Site::Entry));
        }
    }

    fn membership(&mut self) {
        for (site, new) in self.after.instructions() {
            match self.originals.get(&*new.key) {
                Some(old) if old.shape != new.shape || old.targets.len() != new.targets.len() => {
                    let diagnostic = if old.text == new.text {
                        phrase![" has other targets or attributes than before allocation"]
                    } else {
                        phrase![" was ", Fragment::code(&old.text), " before allocation"]
                    };
                    self.report(rule::CHANGED, site, new, diagnostic);
                }
                None if matches!(new.role, Role::Ordinary | Role::Removable) => {
                    self.report(
                        rule::ADDED,
                        site,
                        new,
                        phrase![" is new, but the allocator may add only moves and jumps"],
                    );
                }
                _ => {}
            }
        }
        let sites: FxHashMap<&str, Site> = self.after.instructions().map(|(site, new)| (&*new.key, site)).collect();
        for block in &self.before.blocks {
            let mut gap = block.instructions.iter().find_map(|old| sites.get(&*old.key).copied());
            for old in &block.instructions {
                match sites.get(&*old.key) {
                    Some(&site) => gap = Some(site),
                    None if old.role == Role::Removable => {}
                    None => {
                        let message = phrase![Fragment::code(&old.text), " is missing after allocation"];
                        self.findings.push(Finding { site: gap, ..Finding::new(rule::LOST, old.line, message) });
                    }
                }
            }
        }
    }

    fn added_loops(&mut self) {
        let blocks = &self.after.blocks;
        let jump = |block: usize| {
            let is_added = blocks[block].instructions.iter().all(|new| !self.shared.contains(&*new.key));
            blocks[block].instructions.last().filter(|last| is_added && last.role == Role::Jump)
        };
        let mut reached_from = vec![None; blocks.len()];
        let mut closers = Vec::new();
        for start in 0..blocks.len() {
            let mut block = start;
            while let (None, Some(target)) = (reached_from[block], jump(block).and_then(|jump| jump.targets.first())) {
                reached_from[block] = Some(start);
                if reached_from[target.block.index()] == Some(start) {
                    closers.push(block);
                }
                block = target.block.index();
            }
        }
        for block in closers {
            let inst = blocks[block].instructions.len() - 1;
            let diagnostic = phrase![" closes a loop made only of code that the allocator added"];
            self.report(
                rule::ADDED_LOOP,
                Site::Inst(BlockId::new(block), inst as u32),
                &blocks[block].instructions[inst],
                diagnostic,
            );
        }
    }

    fn order(&mut self) {
        let (old_next, new_next) = (self.before.successors(&self.shared), self.after.successors(&self.shared));
        for (site, new) in self.after.instructions() {
            let (was, is) = (old_next.get(&*new.key).copied(), new_next.get(&*new.key).copied());
            if was != is {
                let diagnostic = phrase![" was followed by ", self.describe(was), ", and now by ", self.describe(is)];
                self.report(rule::REORDERED, site, new, diagnostic);
            }
        }
    }

    fn edges(&mut self) {
        let entry = Target { block: BlockId(0), arguments: Vec::new() };
        if let Some(change) = self.redirection(&entry, &entry) {
            let message = phrase!["the entry", change];
            self.findings.push(Finding::new(rule::REDIRECTED, self.after.line, message).at(Site::Entry));
        }
        for (site, new) in self.after.instructions() {
            let Some(old) = self.originals.get(&*new.key).filter(|old| old.shape == new.shape) else { continue };
            if let Some(change) = old.targets.iter().zip(&new.targets).find_map(|(old, new)| self.redirection(old, new))
            {
                self.report(rule::REDIRECTED, site, new, change);
            }
        }
    }

    fn redirection(&self, old: &Target, new: &Target) -> Option<Phrase> {
        let (was, is) = (self.before.destination(old, &self.shared), self.after.destination(new, &self.shared));
        match (was, is) {
            (was, is) if was == is => None,
            (Some(was), Some(is)) if was.key == is.key => {
                let passing = |to: &Destination| {
                    Fragment::Code(format!("({}) to ({})", to.arguments.join(", "), to.block_parameters.join(", ")))
                };
                Some(phrase![" passed ", passing(&was), ", and now passes ", passing(&is)])
            }
            (was, is) => {
                let (was, is) = (self.describe(was.map(|to| to.key)), self.describe(is.map(|to| to.key)));
                Some(phrase![" led to ", was, ", and now leads to ", is])
            }
        }
    }
}
