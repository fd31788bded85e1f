//! Small changes that might mend a fault. These are only guesses: whoever offers one must validate it first.

use crate::{counterparts, web};
use itertools::Itertools;
use regscope_core::ir::{BlockId, Bytes, EdgeId, Effect, Function, ProgPoint, Side, Site, StorageKind};
use regscope_core::{Cfg, Flow, Fragment, Phrase, Taking, phrase};
use rustc_hash::FxHashSet;

/// A larger change is no small repair.
const MAX_INSTS_CHANGED: usize = 12;
const MAX_MENTIONS_OF_PLACE: usize = 200;
const MAX_SPARES: usize = 24;

/// Which of an instruction's mentions of a location change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Mentions {
    All,
    Result,
    Inputs,
    /// One of several inputs that are in the same location, from 0.
    Input(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Change {
    Replace {
        site: Site,
        old: Bytes,
        new: Bytes,
        mentions: Mentions,
    },
    /// A move just before instruction `boundary`.
    Insert {
        block: BlockId,
        boundary: u32,
        to: Bytes,
        from: Bytes,
    },
    Delete(Site),
    /// The code after gets the row as the code before has it.
    Restore(Site),
    /// The instruction makes the constant that this effect of the code before makes.
    Recompute(Site, ProgPoint),
}

#[derive(Clone, Debug)]
pub struct Guess {
    pub text: Phrase,
    pub changes: Vec<Change>,
}

/// Families of guesses, the likeliest first. Those in one family differ only in a detail.
pub fn guesses(function: &Function, cfg: &Cfg, flow: &Flow) -> Vec<Vec<Guess>> {
    let guesser = Guesser { function, cfg, flow };
    let mut families = vec![
        guesser.reordering(),
        guesser.early_moves(false),
        guesser.other_operands(),
        guesser.added_moves(),
        guesser.moved_value(),
        guesser.early_moves(true),
        guesser.deletion(),
        guesser.save_and_restore(),
        guesser.moved_web(),
        guesser.right_constant(),
        guesser.exchanges(),
    ];
    let is_shared = flow.diagnosis.as_ref().is_some_and(|diagnosis| diagnosis.name.starts_with("shared-"));
    families.insert(if is_shared { 0 } else { 4 }, guesser.moved_intruder());
    if function.pass.is_some() {
        families.insert(0, guesser.undoing());
    }
    families
}

pub(crate) struct Guesser<'a> {
    pub function: &'a Function,
    pub cfg: &'a Cfg,
    pub flow: &'a Flow,
}

impl Guesser<'_> {
    pub fn name(&self, place: Bytes) -> Fragment {
        Fragment::Location(self.function.spaces.holder_name(place))
    }

    pub fn place(&self, site: Site) -> Fragment {
        Fragment::Place(site, self.function.label(site))
    }

    pub fn is_register(&self, place: Bytes) -> bool {
        self.function.spaces.is_register(place)
    }

    /// A guess that adds one move, unless no machine has such a move.
    pub fn added(&self, (block, boundary): (BlockId, u32), to: Bytes, from: Bytes, when: Phrase) -> Option<Guess> {
        let deed = match (self.is_register(to), self.is_register(from)) {
            (true, true) => phrase!["Copy ", self.name(from), " to ", self.name(to)],
            (true, false) => phrase!["Reload ", self.name(to), " from ", self.name(from)],
            (false, true) => phrase!["Spill ", self.name(from), " to ", self.name(to)],
            (false, false) => return None,
        };
        let change = Change::Insert { block, boundary, to: Bytes { len: from.len, ..to }, from };
        (to != from).then(|| Guess { text: phrase![deed, when, "."], changes: vec![change] })
    }

    pub fn before(&self, site: Site) -> (BlockId, u32) {
        (self.function.block_of(site), self.function.inst_index(site).unwrap_or(0))
    }

    pub fn after(&self, site: Site) -> (BlockId, u32) {
        match site {
            Site::Edge(edge) => (self.function.edge(edge).to, 0),
            _ => (self.function.block_of(site), self.function.inst_index(site).map_or(0, |inst| inst + 1)),
        }
    }

    /// After the last instruction that changes a location, and so ahead of the branches.
    pub fn end_of(&self, edge: EdgeId) -> (BlockId, u32) {
        let edge = self.function.edge(edge);
        let insts = &self.function.block(edge.from).insts;
        let insts = &insts[..edge.inst.map_or(insts.len(), |inst| inst as usize)];
        let changes = |effect: &Effect| effect.targets().any(|target| !self.function.spaces.is_value(target));
        (edge.from, insts.iter().rposition(|inst| inst.effects.iter().any(changes)).map_or(0, |inst| inst as u32 + 1))
    }

    /// What takes back a pass's change to one row.
    fn undo(&self, site: Site) -> Vec<Change> {
        let Some(row) = self.function.inst(site).filter(|row| row.before != row.after) else { return Vec::new() };
        let other_row = if row.is_moved { counterparts(self.function).get(&site).copied() } else { None };
        let undo = |site| match self.function.inst(site) {
            Some(row) if row.is_inserted() => Change::Delete(site),
            _ => Change::Restore(site),
        };
        [site].into_iter().chain(other_row).map(undo).collect()
    }

    /// Takes back the change that is blamed, or one in the story, or all of those, or all in the blamed block.
    fn undoing(&self) -> Vec<Guess> {
        let (function, harm) = (self.function, self.flow.harm);
        let is_changed = |&site: &Site| matches!(site, Site::Inst(..)) && !self.undo(site).is_empty();
        let told = self.flow.story.iter().filter(|step| !step.is_travel).map(|step| step.site);
        let told = [harm].into_iter().chain(told).unique().filter(is_changed).collect_vec();
        let block = function.block_of(harm);
        let in_block = (0..function.block(block).insts.len() as u32).map(|row| Site::Inst(block, row));
        let in_block = in_block.filter(is_changed).take(MAX_INSTS_CHANGED + 1).collect_vec();
        let choices = told.iter().map(|&site| vec![site]).chain([told.clone(), in_block]).unique();
        let guess = |sites: Vec<Site>| Guess {
            text: phrase!["Undo what the pass did to ", Phrase::list(sites.iter().map(|&site| self.place(site))), "."],
            changes: sites.iter().sorted().flat_map(|&site| self.undo(site)).unique().collect(),
        };
        choices.filter(|sites| (1..=MAX_INSTS_CHANGED).contains(&sites.len())).map(guess).collect()
    }

    fn reordering(&self) -> Vec<Guess> {
        let (flow, harm) = (self.flow, self.flow.harm);
        let guess = || {
            let second = flow.takings.iter().find(|taking| taking.site != harm && Some(taking.from) == flow.lost)?.site;
            let copy = self.function.effects(harm).iter().find_map(|effect| {
                if let Effect::Copy(Side::After, copies) = effect { copies.iter().exactly_one().ok() } else { None }
            })?;
            let mut guess = self.added(self.after(second), copy.to, copy.from, Phrase::default())?;
            guess.changes.push(Change::Delete(harm));
            Some(Guess { text: phrase!["Put ", self.place(harm), " after ", self.place(second), "."], ..guess })
        };
        guess()
            .filter(|_| flow.diagnosis.as_ref().is_some_and(|diagnosis| diagnosis.name == "wrong-order"))
            .into_iter()
            .collect()
    }

    /// Puts the value where it is taken from, as soon as there is one to put.
    fn early_moves(&self, to_register: bool) -> Vec<Guess> {
        let slots = self.flow.takings.iter().filter(|taking| self.is_register(taking.from) == to_register);
        let spill = |(taking, &(site, holder)): (&Taking, &(Site, Bytes))| {
            self.added(self.after(site), taking.from, holder, phrase![" after ", self.place(site)])
        };
        slots.cartesian_product(&self.flow.copies).filter_map(spill).collect()
    }

    fn other_operands(&self) -> Vec<Guess> {
        let choices =
            self.flow.takings.iter().flat_map(|taking| taking.holders.iter().map(move |&holder| (taking, holder)));
        let alike = choices.filter(|&(taking, holder)| self.is_register(taking.from) == self.is_register(holder));
        let guess = |(taking, holder): (&Taking, Bytes)| Guess {
            text: phrase![
                "Let ",
                self.place(taking.site),
                " read ",
                self.name(holder),
                " instead of ",
                self.name(taking.from),
                "."
            ],
            changes: vec![Change::Replace {
                site: taking.site,
                old: taking.from,
                new: holder,
                mentions: Mentions::Inputs,
            }],
        };
        alike.map(guess).collect()
    }

    fn added_moves(&self) -> Vec<Guess> {
        let guilty = self.flow.diagnosis.as_ref().and_then(|diagnosis| diagnosis.edge);
        let mut guesses = Vec::new();
        for taking in self.flow.takings.iter().filter(|taking| self.is_register(taking.from)) {
            for &holder in taking.holders.iter().sorted_by_key(|&&holder| self.is_register(holder)) {
                let on_edge = guilty.map(|edge| {
                    (
                        self.end_of(edge),
                        phrase![" before ", Fragment::Place(Site::Edge(edge), self.function.edge_label(edge))],
                    )
                });
                let positions = on_edge
                    .into_iter()
                    .chain([(self.before(taking.site), phrase![" before ", self.place(taking.site)])]);
                guesses
                    .extend(positions.filter_map(|(position, when)| self.added(position, taking.from, holder, when)));
            }
        }
        guesses
    }

    /// Locations like this one that the allocator may use, the least used first.
    fn spares(&self, like: Bytes) -> Vec<Bytes> {
        let (function, spaces) = (self.function, &self.function.spaces);
        let operands = || function.all_effects().flat_map(Effect::operands);
        if spaces[like.space].storage == StorageKind::Frame {
            let end = operands().filter(|run| run.space == like.space).map(Bytes::end).max().unwrap_or(0);
            return vec![Bytes { start: end.next_multiple_of(16), ..like }];
        }
        let uses = operands().map(|run| run.space).counts();
        // A register that only ever holds the value of its own name, as a stack pointer does, is reserved.
        let results = function.all_effects().flat_map(|effect| match effect {
            Effect::Write(pairs) => pairs
                .iter()
                .filter(|pair| spaces[pair.value.space].name != spaces[pair.location.space].name)
                .map(|pair| pair.location.space)
                .collect(),
            Effect::Copy(Side::After, copies) => copies.iter().map(|copy| copy.to.space).collect(),
            _ => Vec::new(),
        });
        let allocated: FxHashSet<_> = results.collect();
        let alike = spaces.iter().filter(|&(id, space)| {
            id != like.space
                && (space.side, space.storage) == (Side::After, spaces[like.space].storage)
                && space.size >= like.end()
        });
        let usable = alike.map(|(id, _)| id).filter(|id| allocated.contains(id) || !uses.contains_key(id));
        usable.sorted_by_key(|id| uses.get(id)).take(MAX_SPARES).map(|space| Bytes { space, ..like }).collect()
    }

    /// The instructions that use what `start` puts in `place`, as if `ignored` and any other call left it alone.
    fn users(&self, start: Site, place: Bytes, ignored: Option<Site>) -> Vec<(Site, Mentions)> {
        let function = self.function;
        let (mut users, mut pending, mut seen) = (Vec::new(), vec![self.after(start)], FxHashSet::default());
        while let Some((block, first)) = pending.pop().filter(|_| users.len() <= MAX_INSTS_CHANGED) {
            let mut last = u32::MAX;
            for (inst, index) in function.block(block).insts.iter().zip(0..).skip(first as usize) {
                let site = Site::Inst(block, index);
                let is_used = inst.effects.iter().any(|effect| effect.inputs().any(|input| input.overlaps(place)));
                let writes =
                    inst.effects.iter().filter(|effect| ignored.is_none() || !matches!(effect, Effect::Clobber(_)));
                let is_ended =
                    Some(site) != ignored && writes.flat_map(Effect::targets).any(|target| target.overlaps(place));
                users.extend(
                    is_used.then_some((site, if Some(site) == ignored { Mentions::Inputs } else { Mentions::All })),
                );
                // A result that takes its input's place may be tied to it, so it moves too.
                if is_ended
                    && !(is_used
                        && inst.effects.iter().flat_map(Effect::operands).filter(|run| run.overlaps(place)).count() > 1)
                {
                    last = index;
                    break;
                }
            }
            let onward = self
                .cfg
                .outgoing(block)
                .iter()
                .map(|&edge| function.edge(edge))
                .filter(|edge| last == u32::MAX || edge.inst.is_some_and(|inst| inst < last));
            pending.extend(onward.filter(|edge| seen.insert(edge.to)).map(|edge| (edge.to, 0)));
        }
        users.into_iter().unique_by(|&(site, _)| site).filter(|&(site, _)| site != start).collect()
    }

    fn moved(&self, start: Site, old: Bytes, users: Vec<(Site, Mentions)>, choices: Vec<Bytes>) -> Vec<Guess> {
        let guess = |new| {
            let insts = [(start, Mentions::Result)].into_iter().chain(users.iter().copied());
            let readers = Phrase::list(users.iter().map(|&(site, _)| self.place(site)));
            let readers = if users.is_empty() { readers } else { phrase![", and ", readers, " read it there"] };
            Guess {
                text: phrase![
                    "Let ",
                    self.place(start),
                    " write ",
                    self.name(new),
                    " instead of ",
                    self.name(old),
                    readers,
                    "."
                ],
                changes: insts.map(|(site, mentions)| Change::Replace { site, old, new, mentions }).collect(),
            }
        };
        choices
            .into_iter()
            .filter(|_| users.len() <= MAX_INSTS_CHANGED && matches!(start, Site::Inst(..)))
            .map(guess)
            .collect()
    }

    fn moved_intruder(&self) -> Vec<Guess> {
        let (flow, Some(lost)) = (self.flow, self.flow.lost) else { return Vec::new() };
        // What an instruction destroys is not the allocator's choice.
        let destroys = |effect: &Effect| {
            matches!(effect, Effect::Clobber(_) | Effect::Scramble(_))
                && effect.targets().any(|target| target.contains(lost))
        };
        if self.function.effects(flow.harm).iter().any(destroys) {
            return Vec::new();
        }
        let mut users = self.users(flow.harm, lost, None);
        users.retain(|(site, _)| {
            flow.takings.iter().all(|taking| taking.site != *site) && !flow.other_reads.contains(site)
        });
        self.moved(flow.harm, lost, users, self.spares(lost))
    }

    fn moved_value(&self) -> Vec<Guess> {
        let flow = self.flow;
        let Some(&(start, old)) = flow.copies.iter().rfind(|&&(_, place)| flow.lost.is_none_or(|lost| lost == place))
        else {
            return Vec::new();
        };
        match (flow.lost, flow.takings.first()) {
            (Some(_), _) => self.moved(start, old, self.users(start, old, Some(flow.harm)), self.spares(old)),
            (None, Some(taking)) if self.is_register(taking.from) == self.is_register(old) => {
                self.moved(start, old, Vec::new(), vec![taking.from])
            }
            (None, _) => Vec::new(),
        }
    }

    /// For a value that shares its place throughout, or lives across calls in one that they destroy.
    fn moved_web(&self) -> Vec<Guess> {
        let (function, flow) = (self.function, self.flow);
        let Some(old) = flow.lost.or(flow.takings.first().map(|taking| taking.from)) else { return Vec::new() };
        let is_copy = |effect: &&Effect| matches!(effect, Effect::Copy(Side::Before, _));
        let names = flow.effects.iter().filter_map(|&at| function.effect(at)).filter(is_copy).flat_map(Effect::inputs);
        let family = web::family(function, [flow.wanted.value].into_iter().chain(names.take(1)));
        let web = web::web(function, self.cfg, &family, old, MAX_MENTIONS_OF_PLACE).unwrap_or_default();
        let stacks = function.spaces.iter().filter(|(_, space)| space.storage == StorageKind::Frame);
        let stacks = stacks.filter(|&(id, _)| !self.is_register(old) && id != old.space);
        let choices =
            self.spares(old).into_iter().chain(stacks.flat_map(|(id, _)| self.spares(Bytes::new(id, 0, old.len))));
        let guess = |new| Guess {
            text: phrase![
                "Keep the value in ",
                self.name(new),
                " instead of ",
                self.name(old),
                ", at ",
                Phrase::list(web.iter().map(|&(site, _)| self.place(site)).dedup()),
                "."
            ],
            changes: web.iter().map(|&(site, mentions)| Change::Replace { site, old, new, mentions }).collect(),
        };
        choices.filter(|_| !web.is_empty()).map(guess).collect()
    }

    fn right_constant(&self) -> Vec<Guess> {
        let is_constant = |at: &&ProgPoint| match self.function.effect(**at) {
            Some(effect @ Effect::Compute(value, _)) => {
                self.function.spaces.is_value(*value) && effect.inputs().next().is_none()
            }
            _ => false,
        };
        let guess = |(site, &right): (Site, &ProgPoint)| Guess {
            text: phrase![
                "Let ",
                self.place(site),
                " make the constant that ",
                self.place(right.site),
                " makes in the original program."
            ],
            changes: vec![Change::Recompute(site, right)],
        };
        self.flow.evident_mistake.zip(self.flow.effects.iter().find(is_constant)).map(guess).into_iter().collect()
    }

    /// For two values that are each in the other's register.
    fn exchanges(&self) -> Vec<Guess> {
        let (flow, mut guesses) = (self.flow, Vec::new());
        let stack = self
            .function
            .spaces
            .iter()
            .find(|(_, space)| space.storage == StorageKind::Frame && space.side == Side::After);
        let edges = flow
            .path
            .iter()
            .rev()
            .take(2)
            .map(|&edge| (self.end_of(edge), Fragment::Place(Site::Edge(edge), self.function.edge_label(edge))));
        for (taking, (stack, _)) in
            flow.takings.iter().filter(|taking| self.is_register(taking.from)).cartesian_product(stack)
        {
            let (wrong, slot) = (taking.from, self.spares(Bytes::new(stack, 0, taking.from.len))[0]);
            let positions = edges.clone().chain([(self.before(taking.site), self.place(taking.site))]);
            for (&right, ((block, boundary), place)) in
                taking.holders.iter().filter(|&&it| self.is_register(it)).cartesian_product(positions)
            {
                guesses.push(Guess {
                    text: phrase!["Exchange ", self.name(wrong), " and ", self.name(right), " before ", place, "."],
                    changes: [(slot, wrong), (wrong, right), (right, slot)]
                        .map(|(to, from)| Change::Insert { block, boundary, to, from })
                        .into(),
                });
            }
        }
        guesses
    }

    fn deletion(&self) -> Vec<Guess> {
        let harm = self.flow.harm;
        let is_inserted =
            matches!(harm, Site::Inst(..)) && self.function.inst(harm).is_some_and(|inst| inst.is_inserted());
        Vec::from_iter(
            is_inserted.then(|| Guess {
                text: phrase!["Delete ", self.place(harm), "."],
                changes: vec![Change::Delete(harm)],
            }),
        )
    }

    fn save_and_restore(&self) -> Vec<Guess> {
        let (flow, spaces) = (self.flow, &self.function.spaces);
        let Some(lost) = flow.lost.filter(|&lost| self.is_register(lost)) else { return Vec::new() };
        let stacks = spaces
            .iter()
            .filter(|(_, space)| space.storage == StorageKind::Frame)
            .map(|(id, _)| Bytes::new(id, 0, lost.len));
        let reloads = flow.takings.first().map(|taking| (self.before(taking.site), " before ", taking.site));
        let reloads = reloads.into_iter().chain([(self.after(flow.harm), " after ", flow.harm)]);
        let guess = |(slot, (position, side, site)): (Bytes, (_, &str, Site))| {
            let save = self.added(self.before(flow.harm), slot, lost, Phrase::default())?;
            let restore = self.added(position, lost, slot, Phrase::default())?;
            let spill = phrase!["Spill ", self.name(lost), " to ", self.name(slot), " before ", self.place(flow.harm)];
            let text = phrase![spill, ", and reload it", side, self.place(site), "."];
            Some(Guess { text, changes: [save.changes, restore.changes].concat() })
        };
        stacks.flat_map(|stack| self.spares(stack)).cartesian_product(reloads).filter_map(guess).collect()
    }
}
