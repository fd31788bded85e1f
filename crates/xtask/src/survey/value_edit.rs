//! Seeded edits of a MIR function that a wrong pass might make. Most leave it well formed, so that llc takes it.

use fastrand::Rng;
use itertools::Itertools;
use std::ops::Range;

/// A register is replaced by one that is named within this many lines above, so that it is likely to be live.
const REACH: usize = 12;
const MAX_TRIES: usize = 100_000;
/// Registers of one size whose names differ in more than a number.
const FAMILIES: [&str; 6] = [
    "rax rbx rcx rdx rsi rdi r8 r9 r10 r11 r12 r13 r14 r15",
    "eax ebx ecx edx esi edi r8d r9d r10d r11d r12d r13d r14d r15d",
    "ax bx cx dx si di r8w r9w r10w r11w r12w r13w r14w r15w",
    "al bl cl dl sil dil r8b r9b r10b r11b r12b r13b r14b r15b",
    "at v0 v1 a0 a1 a2 a3 t0 t1 t2 t3 s0 s1 s2 s3",
    "at_64 v0_64 v1_64 a0_64 a1_64 a2_64 a3_64 t0_64 t1_64 t2_64 t3_64 s0_64 s1_64 s2_64 s3_64",
];

/// Different texts, each with one edit in the function of this name.
pub fn edits<'a>(mir: &'a str, function: &str, random: &'a mut Rng) -> impl Iterator<Item = String> + 'a {
    let lines = mir.lines().collect_vec();
    let is_start = |line: &&str| line.strip_prefix("name:").is_some_and(|name| name.trim() == function);
    let start = lines.iter().position(is_start).unwrap_or(lines.len());
    let end = (start..lines.len()).find(|&index| lines[index] == "...").unwrap_or(lines.len());
    let listing = Listing { lines, function: start..end };
    (0..MAX_TRIES).filter_map(move |_| listing.edit(random)).filter(move |edited| edited != mir).unique()
}

struct Listing<'a> {
    lines: Vec<&'a str>,
    function: Range<usize>,
}

fn is_code(line: &str) -> bool {
    let code = line.split(" :: ").next().unwrap_or(line);
    code.starts_with("    ") && !code.trim().is_empty() && !code.contains(": ") && !code.contains("CFI_")
}

/// Where each register and slot of a line is, as `$rax`, `%5` and `%stack.2`.
fn places(line: &str) -> impl Iterator<Item = Range<usize>> {
    let code = line.split(" :: ").next().unwrap_or(line);
    code.match_indices(['$', '%']).filter_map(move |(start, _)| {
        let name = start + if code[start..].starts_with("%stack.") { "%stack.".len() } else { 1 };
        let length = code[name..].find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(code.len() - name);
        let is_place = code[start..].starts_with('$') || code[name..name + length].parse::<u32>().is_ok();
        is_place.then_some(start..name + length)
    })
}

impl Listing<'_> {
    fn edit(&self, random: &mut Rng) -> Option<String> {
        let index = random.choice(self.function.clone()).filter(|&index| is_code(self.lines[index]))?;
        let (mut lines, changed) = (self.lines.clone(), self.with_another_place(index, random));
        match random.usize(..8) {
            0 => _ = lines.remove(index),
            1 if is_code(lines[index + 1]) => lines.swap(index, index + 1),
            _ => lines[index] = changed.as_ref()?,
        }
        Some(lines.join("\n") + "\n")
    }

    fn with_another_place(&self, index: usize, random: &mut Rng) -> Option<String> {
        let line = self.lines[index];
        let at = random.choice(places(line).collect_vec())?;
        let old = &line[at.clone()];
        // A second definition of a virtual register is never well formed in SSA.
        if old.starts_with('%') && line[at.end..].contains(" = ") {
            return None;
        }
        let first = if old.starts_with("%stack.") { self.function.start } else { index.saturating_sub(REACH) };
        let above = self.lines[first..index].iter().filter(|line| is_code(line));
        let others = above.flat_map(|line| places(line).map(|at| &line[at]));
        let new = random.choice(others.filter(|&other| other != old && self.are_alike(old, other)).collect_vec())?;
        Some(format!("{}{new}{}", &line[..at.start], &line[at.end..]))
    }

    fn are_alike(&self, left: &str, right: &str) -> bool {
        if let Some(class) = self.class(left) {
            return self.class(right) == Some(class);
        }
        let letters = |name: &str| name.replace(|digit: char| digit.is_ascii_digit(), "");
        let has = |family: &str, name: &str| family.split(' ').any(|member| member == &name[1..]);
        letters(left) == letters(right) || FAMILIES.iter().any(|family| has(family, left) && has(family, right))
    }

    /// Of a virtual register.
    fn class(&self, name: &str) -> Option<&str> {
        let start = format!("  - {{ id: {}, class: ", name.strip_prefix('%')?);
        self.lines[self.function.clone()].iter().find_map(|line| line.strip_prefix(&start)?.split(',').next())
    }
}
