//! Whether an instruction after allocation is one from before it, and which operand became which.

use super::frame::Frame;
use super::stack_maps;
use super::unpaired::Cell;
use crate::mir::{Instruction, Operand, Register};
use crate::table::{Access, Fold};
use crate::target::{Form, SlotFold, Spelt};
use smallvec::SmallVec;

/// An operand before allocation, and where it is after.
#[derive(Clone, Copy, Debug)]
pub(super) struct Partner<'a> {
    pub before: &'a Register<'a>,
    pub after: Cell<'a>,
}

impl Partner<'_> {
    pub fn is_same(self) -> bool {
        self.after.register().is_some_and(|after| after.is_same(self.before))
    }
}

pub(super) type Partners<'a> = SmallVec<[Partner<'a>; 4]>;

#[derive(Debug)]
pub(super) struct Match<'a> {
    /// For the explicit operands.
    pub partners: Partners<'a>,
    pub fold: Option<Fold>,
    /// Folding may have exchanged two inputs, which the text cannot tell from leaving them.
    pub exchanged: Option<Box<Match<'a>>>,
}

pub(super) fn find<'a>(frame: &Frame<'a>, before: &'a Instruction, after: &'a Instruction) -> Option<Match<'a>> {
    before.opcode?;
    if stack_maps::is_stack_map(before) && before.has_opcode_of(after) {
        return stack_maps::find(frame, before, after);
    }
    let mut partners = Partners::new();
    if before.has_opcode_of(after) && zip(before.explicit().iter().map(Spelt::Same), after.explicit(), &mut partners) {
        return Some(Match { partners, fold: None, exchanged: None });
    }
    let forms = frame.subtarget.hooks.rewritten_forms(frame.subtarget.table, before, after.name);
    let folds = frame.subtarget.hooks.slot_folds(before, after);
    let folds = folds.into_iter().filter_map(|fold| match_slot_fold(frame, &fold, before, after));
    let mut matches = forms.into_iter().filter_map(|form| match_form(frame, &form, after)).chain(folds);
    let first = matches.next()?;
    Some(Match { exchanged: matches.next().map(Box::new), ..first })
}

fn match_slot_fold<'a>(
    frame: &Frame<'a>,
    fold: &SlotFold,
    before: &'a Instruction,
    after: &'a Instruction,
) -> Option<Match<'a>> {
    let mut partners = Partners::new();
    for &(old, new) in &fold.kept {
        let (old, new) = (before.explicit().get(old)?, after.explicit().get(new..=new)?);
        if !zip([Spelt::Same(old)].into_iter(), new, &mut partners) {
            return None;
        }
    }
    for &operand in &fold.folded {
        partners.push(Partner { before: before.explicit().get(operand)?.register()?, after: Cell::Slot(fold.slot) });
    }
    let (opcode, part) = (after.opcode?.name, Some((0, fold.width)));
    let folded = Fold { opcode, operand: fold.folded[0], is_tied: fold.folded.len() > 1, is_broadcast: false, part };
    frame.is_slot(&fold.slot).then_some(Match { partners, fold: Some(folded), exchanged: None })
}

fn match_form<'a>(frame: &Frame<'a>, form: &Form<'a>, after: &'a Instruction) -> Option<Match<'a>> {
    let mut partners = Partners::new();
    let Some(fold) = form.fold else {
        let is_match = zip(form.operands.iter().copied(), after.explicit(), &mut partners);
        return is_match.then_some(Match { partners, fold: None, exchanged: None });
    };
    let (head, rest) = form.operands.split_at_checked(fold.operand)?;
    let (folded, tail) = rest.split_at_checked(1 + usize::from(fold.is_tied))?;
    let (head_after, rest) = after.explicit().split_at_checked(fold.operand)?;
    let (address, tail_after) = rest.split_at_checked(frame.subtarget.description.folded_address?.0)?;
    let slot = frame.subtarget.hooks.stack_address(address, Access::WHOLE);
    let slot = slot.filter(|slot| frame.is_slot(slot) && !fold.is_broadcast);
    let cell = slot.map_or(Cell::Unchanging(address), Cell::Slot);

    if !zip(head.iter().copied(), head_after, &mut partners) {
        return None;
    }
    for operand in folded {
        let Spelt::Same(Operand::Register(before)) = operand else { return None };
        if before.is_def && slot.is_none() {
            return None;
        }
        partners.push(Partner { before, after: cell });
    }
    zip(tail.iter().copied(), tail_after, &mut partners).then_some(Match {
        partners,
        fold: Some(fold),
        exchanged: None,
    })
}

/// Whether the operands differ only in their registers.
fn zip<'a>(
    before: impl ExactSizeIterator<Item = Spelt<'a>>,
    after: &'a [Operand],
    partners: &mut Partners<'a>,
) -> bool {
    if before.len() != after.len() {
        return false;
    }
    before.zip(after).all(|pair| match pair {
        (Spelt::Same(Operand::Register(before)), Operand::Register(after)) => {
            partners.push(Partner { before, after: Cell::Register(after) });
            before.is_def == after.is_def
        }
        (Spelt::Same(before), after) => before == after,
        // An immediate byte is printed with or without a sign.
        (Spelt::Byte { value, mask }, after) => {
            after.immediate().is_some_and(|number| (-128..256).contains(&number) && (number as u8 ^ value) & mask == 0)
        }
    })
}
