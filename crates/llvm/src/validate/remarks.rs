//! A few words on what an instruction stands for.

use super::align::{Item, Step};
use super::matching::Partner;
use super::unpaired::{Cell, Unpaired};
use crate::mir::Operand;
use itertools::Itertools;
use rustc_hash::FxHashMap;

/// What an unpaired instruction computes, as far as its text tells.
#[derive(PartialEq, Eq, Hash)]
enum Recipe<'a> {
    Constant(i128),
    Applied(&'a str, Vec<&'a str>),
}

fn recipe<'a>(item: &Item<'a>) -> Option<(Cell<'a>, Recipe<'a>)> {
    let symbols = |operands: &[Operand<'a>]| operands.iter().filter_map(Operand::plain).collect();
    match item.unpaired? {
        Unpaired::Constant { to, value, .. } => Some((to, Recipe::Constant(value))),
        Unpaired::Apply { to, opcode, inputs, .. } => Some((to, Recipe::Applied(opcode, symbols(inputs)))),
        Unpaired::Move { to, from: Cell::Unchanging(address), .. } => {
            Some((to, Recipe::Applied("load", symbols(address))))
        }
        _ => None,
    }
}

pub(super) struct Remarks<'a> {
    before: &'a [Vec<Item<'a>>],
    /// The values that each recipe makes. Only a function that rematerialises needs them.
    values: Option<FxHashMap<Recipe<'a>, Vec<&'a str>>>,
}

impl<'a> Remarks<'a> {
    pub fn new(before: &'a [Vec<Item<'a>>]) -> Self {
        Self { before, values: None }
    }

    pub fn on(&mut self, step: &Step<'a>) -> Option<String> {
        if let Some(matched) = &step.matched {
            let is_folded = |partner: &&Partner| partner.after.register().is_none();
            let folded = matched.partners.iter().filter(is_folded).collect_vec();
            let deed = match (folded.first()?.after, folded.len(), folded[0].before.is_def) {
                (Cell::Unchanging(_), ..) => "load",
                (_, 2, _) => "reload and spill",
                (_, _, true) => "spill",
                _ => "reload",
            };
            let value = if matched.exchanged.is_some() { "an input" } else { folded[0].before.name };
            return Some(format!("folded {deed} of {value}"));
        }
        let remark = match (step.before.map(|item| item.unpaired), step.after.map(|item| item.unpaired)) {
            (_, Some(Some(Unpaired::Move { to: Cell::Slot(_), .. }))) => "spill",
            (_, Some(Some(Unpaired::Move { from: Cell::Slot(_), .. }))) => "reload",
            (Some(_), Some(_)) | (_, Some(Some(Unpaired::Idle))) => return None,
            (_, Some(Some(Unpaired::Copy { .. }))) => "copy",
            (_, Some(Some(_))) => return Some(self.rematerialised(step.after?)),
            (Some(Some(Unpaired::Copy { .. })), _) => "no move here",
            (Some(Some(Unpaired::Idle | Unpaired::Undefine(_))), _) => "no code",
            (Some(Some(_)), _) => "made where it is used",
            (Some(None), _) => "deleted",
            _ => "added",
        };
        Some(remark.into())
    }

    fn rematerialised(&mut self, item: &Item<'a>) -> String {
        let values = self.values.get_or_insert_with(|| {
            let made = self.before.iter().flatten().filter_map(recipe);
            let made = made.filter_map(|(to, recipe)| Some((recipe, to.register().filter(|to| to.is_virtual())?.name)));
            made.into_grouping_map().collect().into_iter().collect()
        });
        match recipe(item).map(|(_, recipe)| values.get(&recipe).map_or(&[][..], Vec::as_slice)) {
            None => "copy".into(),
            Some([value]) => format!("rematerialises {value}"),
            Some([first, second]) => format!("rematerialises {first} or {second}"),
            Some(_) => "rematerialised".into(),
        }
    }
}
