//! Live intervals agree with the code that they are printed with.

use super::ranges::{Moment, Range, Segment, Slot};
use super::{At, Verifier};
use crate::mir::{Instruction, Register};
use crate::table::Role;
use itertools::Itertools;
use regscope_core::rule;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// Where each slot index is.
struct Indexes<'a> {
    starts: Vec<Slot>,
    instructions: BTreeMap<u32, (At, &'a Instruction<'a>)>,
    /// The last block's end is not printed: it is wherever a range ends past its last instruction.
    end: Slot,
}

impl Indexes<'_> {
    fn block_at(&self, slot: Slot) -> Option<usize> {
        self.starts.partition_point(|&start| start <= slot).checked_sub(1).filter(|_| slot < self.end)
    }

    fn end_of(&self, block: usize) -> Slot {
        self.starts.get(block + 1).copied().unwrap_or(self.end)
    }
}

/// One range, of a virtual register or of a unit of physical ones.
struct Subject<'a> {
    name: &'a str,
    range: &'a Range,
    indexes: &'a Indexes<'a>,
    /// Says whether an operand is this register, unless the tables do not know the unit.
    is_it: Option<&'a dyn Fn(&Register) -> bool>,
    has_subranges: bool,
}

type Diagnostic = (Slot, String);

impl Verifier<'_> {
    pub(super) fn intervals(&mut self) {
        let listing = self.listing;
        let Some(lines) = &listing.intervals else { return };
        let mut intervals = Vec::new();
        for &(line, text) in lines.iter().filter(|(_, text)| text.contains(" [") || text.contains(" EMPTY")) {
            let (name, ranges) = text.split_once(' ').unwrap_or_default();
            match Range::parse_all(ranges) {
                Some(ranges) => intervals.push((line, name, ranges)),
                None => self.report_line(rule::NOT_UNDERSTOOD, (0, None), line, "this live interval cannot be read"),
            }
        }
        for (at, _) in listing.indexed().filter(|(_, instruction)| {
            instruction.slot.is_some() == instruction.is_bundled && instruction.name != "PSEUDO_PROBE"
        }) {
            self.report(rule::LIVE_INTERVAL, at, "an instruction has a slot index unless it is inside a bundle");
        }
        let Some(starts) =
            listing.blocks.iter().map(|block| Some(Slot(block.slot?, Moment::Block))).collect::<Option<Vec<_>>>()
        else {
            return;
        };
        let instructions: BTreeMap<_, _> =
            listing.indexed().filter_map(|(at, instruction)| Some((instruction.slot?, (at, instruction)))).collect();
        let last = instructions.keys().copied().chain(starts.iter().map(|start| start.0)).max().unwrap_or(0);
        let ends = intervals.iter().flat_map(|(.., ranges)| &ranges[0].segments).map(|segment| segment.end);
        let end = ends
            .filter(|end| end.0 > last && end.1 == Moment::Block)
            .min()
            .unwrap_or(Slot(last.saturating_add(1), Moment::Block));
        let indexes = Indexes { starts, instructions, end };

        let mut mentions = FxHashMap::<_, Vec<_>>::default();
        for (&slot, &(at, instruction)) in &indexes.instructions {
            for register in instruction.registers() {
                mentions.entry(register.name).or_default().push((slot, at, register));
            }
        }
        for (line, name, ranges) in &intervals {
            let unit = self.table.register(&name.to_ascii_lowercase());
            let is_it = |register: &Register| {
                unit.map_or(register.name == *name, |unit| {
                    register.physical().is_some_and(|physical| physical.overlaps(unit))
                })
            };
            let is_known = name.starts_with('%') || unit.is_some();
            let subject = |range| Subject {
                name,
                range,
                indexes: &indexes,
                is_it: is_known.then_some(&is_it),
                has_subranges: ranges.len() > 1,
            };
            let mut diagnostics = subranges(ranges);
            for range in ranges {
                diagnostics.extend(subject(range).values());
                diagnostics.extend(range.segments.iter().filter_map(|segment| self.segment(&subject(range), segment)));
            }
            let mentioned = match unit {
                Some(unit) if matches!(unit.role, Role::Allocatable | Role::Flags) => {
                    mentions.values().flatten().filter(|(.., register)| is_it(register)).copied().collect()
                }
                _ => mentions.remove(name).unwrap_or_default(),
            };
            diagnostics.extend(
                mentioned.into_iter().filter_map(|(slot, _, register)| subject(&ranges[0]).operand(slot, register)),
            );
            if diagnostics.is_empty() && name.starts_with('%') {
                diagnostics.extend(self.components(&subject(&ranges[0])));
            }
            for (slot, diagnostic) in diagnostics {
                let nearest = indexes.instructions.range(slot.0..).next().or(indexes.instructions.last_key_value());
                let at = nearest.map_or((0, None), |(_, &((block, index), _))| (block, Some(index)));
                self.report_line(rule::LIVE_INTERVAL, at, *line, format!("the interval of {name} {diagnostic}"));
            }
        }
        for (name, mentions) in mentions.into_iter().filter(|(name, _)| name.starts_with('%')) {
            self.report(rule::LIVE_INTERVAL, mentions[0].1, format!("{name} has no live interval"));
        }
    }

    fn segment(&self, subject: &Subject, segment: &Segment) -> Option<Diagnostic> {
        let (range, indexes) = (subject.range, subject.indexes);
        let complain = |slot, text: &str| Some((slot, format!("has a segment {segment} {text}")));
        let Some(&Some((definition, is_phi))) = range.values.get(segment.value) else {
            return complain(segment.start, "whose value is unused, or is not its own");
        };
        let last = indexes.starts.partition_point(|&start| start < segment.end).checked_sub(1);
        let Some((first, last)) = indexes
            .block_at(segment.start)
            .zip(last)
            .filter(|_| segment.start < segment.end && segment.end <= indexes.end)
        else {
            return complain(segment.start, "that is empty, or lies outside the function");
        };
        if segment.start != indexes.starts[first] && segment.start != definition {
            return complain(segment.start, "that starts neither a block nor its value");
        }
        let is_virtual = subject.name.starts_with('%');
        let is_dead_arrival = !is_virtual && is_phi && segment.end == Slot(definition.0, Moment::Dead);
        if segment.end != indexes.end_of(last)
            && !is_dead_arrival
            && let Some(text) = subject.ending(segment)
        {
            return complain(segment.end, text);
        }
        let entered = first + usize::from(segment.start == definition && !is_phi)..=last;
        for block in entered.filter(|&block| is_virtual || !self.listing.blocks[block].is_landing_pad) {
            let joins_here = is_phi && definition == indexes.starts[block];
            for from in self.predecessors(block) {
                let text = match range.before(indexes.end_of(from)) {
                    // Lanes may be undefined on some paths.
                    None if range.lanes.is_none() => "is not live out of",
                    Some(outgoing) if !joins_here && outgoing.value != segment.value => "has another value out of",
                    _ => continue,
                };
                return Some((
                    indexes.starts[block],
                    format!("is live into {}, but {text} {}", self.name(block), self.name(from)),
                ));
            }
        }
        None
    }

    /// Values that never flow into each other would be separate registers.
    fn components(&self, subject: &Subject) -> Option<Diagnostic> {
        let (range, indexes) = (subject.range, subject.indexes);
        let used = range
            .values
            .iter()
            .enumerate()
            .filter_map(|(value, definition)| Some((value, (*definition)?)))
            .collect_vec();
        let mut neighbours = vec![Vec::new(); range.values.len()];
        for &(value, (definition, is_phi)) in &used {
            let ends = match indexes.block_at(definition).filter(|_| is_phi) {
                Some(block) => self.predecessors(block).map(|from| indexes.end_of(from)).collect(),
                None => vec![definition],
            };
            for other in ends.into_iter().filter_map(|end| range.before(end)).map(|segment| segment.value) {
                neighbours[value].push(other);
                neighbours[other].push(value);
            }
        }
        let (mut pending, mut is_reached) = (vec![used.first()?.0], vec![false; range.values.len()]);
        while let Some(value) = pending.pop() {
            is_reached[value] = true;
            pending.append(&mut neighbours[value]);
        }
        let &(value, (definition, _)) = used.iter().find(|(value, _)| !is_reached[*value])?;
        Some((definition, format!("falls apart: value {value} is not connected to value {}", used[0].0)))
    }
}

impl Subject<'_> {
    /// The operands that are this register, in the instruction at a slot.
    fn operands(&self, slot: Slot) -> Option<Vec<&Register<'_>>> {
        let (_, instruction) = self.indexes.instructions.get(&slot.0)?;
        Some(instruction.registers().filter(|register| self.is_it.is_some_and(|is_it| is_it(register))).collect())
    }

    fn values(&self) -> Vec<Diagnostic> {
        let diagnostic = |value: usize, definition: Slot, is_phi: bool| {
            let written = self
                .operands(definition)
                .map(|operands| operands.into_iter().filter(|register| register.is_def).collect_vec());
            let moment = if written.iter().flatten().any(|register| register.is_early) {
                Moment::Early
            } else {
                Moment::Register
            };
            match written {
                _ if self.range.at(definition).is_none_or(|segment| segment.value != value) => {
                    Some("where it is not live")
                }
                _ if is_phi => {
                    (!self.indexes.starts.contains(&definition)).then_some("by a PHI, but no block starts there")
                }
                None => Some("where there is no instruction"),
                Some(_) if self.is_it.is_none() => None,
                Some(written) if written.is_empty() => Some("by an instruction that does not write it"),
                Some(_) => (definition.1 != moment && self.range.lanes.is_none())
                    .then_some("but an early clobber is defined at `e`, and any other result at `r`"),
            }
        };
        let values =
            self.range.values.iter().enumerate().filter_map(|(value, definition)| Some((value, (*definition)?)));
        let mut diagnostics = values
            .filter_map(|(value, (slot, is_phi))| {
                diagnostic(value, slot, is_phi).map(|text| (slot, format!("defines value {value} at {slot}, {text}")))
            })
            .collect_vec();
        let overlap = self.range.segments.iter().tuple_windows().find(|(above, below)| above.end > below.start);
        diagnostics.extend(overlap.map(|(above, below)| (below.start, format!("has {above} before {below}"))));
        diagnostics
    }

    /// What is wrong with a segment that ends inside a block.
    fn ending(&self, segment: &Segment) -> Option<&'static str> {
        let Some(operands) = self.operands(segment.end).filter(|_| segment.end.1 != Moment::Block) else {
            return Some("that ends neither at an instruction nor with its block");
        };
        let is_checked = self.name.starts_with('%') && self.range.lanes.is_none();
        let is_read = |register: &&Register| {
            register.reads() || (self.has_subranges && register.is_def && !register.part.is_empty())
        };
        match segment.end.1 {
            Moment::Dead if segment.start.0 != segment.end.0 => Some("that ends dead, but spans instructions"),
            Moment::Dead => (is_checked && !operands.iter().any(|register| register.is_dead))
                .then_some("that ends dead, at a result that is not marked dead"),
            Moment::Early if self.range.at(segment.end).is_none() => {
                Some("that ends at an early clobber, but is not defined again there")
            }
            _ => (is_checked && !operands.iter().any(is_read))
                .then_some("that ends at an instruction that does not read it"),
        }
    }

    fn operand(&self, index: u32, register: &Register) -> Option<Diagnostic> {
        let complain = |text: &str| Some((Slot(index, Moment::Block), format!("{text} at {index}B")));
        let is_phi = self.indexes.instructions.get(&index).is_some_and(|(_, instruction)| instruction.is_phi());
        if register.reads() && !is_phi {
            match self.range.before(Slot(index, Moment::Early)) {
                None => return complain("is not live where it is read,"),
                Some(segment) if register.is_killed && segment.end.0 != index => {
                    return complain("goes on after it is killed");
                }
                Some(_) => {}
            }
        }
        if !register.is_def || !register.is_virtual() || is_phi {
            return None;
        }
        match self.range.at(Slot(index, Moment::Register)) {
            Some(segment)
                if self
                    .range
                    .values
                    .get(segment.value)
                    .copied()
                    .flatten()
                    .is_some_and(|(definition, _)| definition.0 == index) =>
            {
                complain("goes on after it is marked dead").filter(|_| {
                    register.is_dead && register.part.is_empty() && segment.end != Slot(index, Moment::Dead)
                })
            }
            _ => complain("has no new value where it is written,"),
        }
    }
}

fn subranges(ranges: &[Range]) -> Vec<Diagnostic> {
    let (mut diagnostics, mut seen) = (Vec::new(), 0);
    for range in &ranges[1..] {
        let lanes = range.lanes.unwrap_or(0);
        let text = match range.segments.iter().find(|segment| !ranges[0].covers(segment)) {
            _ if seen & lanes != 0 => Some("shares lanes with another"),
            _ if range.segments.is_empty() => Some("is empty"),
            uncovered => uncovered.map(|_| "is live where the whole is not"),
        };
        let start = range.segments.first().map_or(Slot(0, Moment::Block), |first| first.start);
        diagnostics.extend(text.map(|text| (start, format!("has a subrange L{lanes:X} that {text}"))));
        seen |= lanes;
    }
    diagnostics
}
