//! Whether an instruction after allocation is one from before it, and which operand became which.

use super::floater::{ADDRESS_OPERANDS, Cell, Frame};
use super::instruction::{Instruction, Operand, Register};
use super::lore;
use super::table::{Flag, Fold, Opcode, Target};
use smallvec::SmallVec;

/// An operand before allocation, and where it is after.
#[derive(Clone, Copy, Debug)]
pub(super) struct Partner<'a> {
    pub before: &'a Register<'a>,
    pub after: Cell<'a>,
}

pub(super) type Partners<'a> = SmallVec<[Partner<'a>; 4]>;

#[derive(Debug)]
pub(super) struct Match<'a> {
    /// For the explicit operands.
    pub partners: Partners<'a>,
    pub fold: Option<Fold>,
    /// Folding may have exchanged two inputs, which the text cannot tell from leaving them.
    pub exchanged: Option<Box<Partners<'a>>>,
}

/// An operand of one way to write an instruction.
#[derive(Clone, Copy)]
enum Spelt<'a> {
    Same(&'a Operand<'a>),
    Number(i128),
}

type Spelling<'a> = SmallVec<[Spelt<'a>; 8]>;

pub(super) fn find<'a>(
    frame: &Frame<'a>,
    before: &'a Instruction,
    opcode: &Opcode,
    after: &'a Instruction,
) -> Option<Match<'a>> {
    let operands: Spelling = before.explicit().iter().map(Spelt::Same).collect();
    let straight = as_spelt(frame, before.opcode, &operands, after);
    if frame.table.target != Target::X86 || before.opcode == after.opcode {
        return straight;
    }
    match (straight, commuted(frame, before, opcode, operands, after)) {
        (Some(straight), exchanged) => {
            Some(Match { exchanged: exchanged.map(|other| Box::new(other.partners)), ..straight })
        }
        (None, exchanged) => exchanged.or_else(|| as_comparison(frame, before, after)),
    }
}

fn as_spelt<'a>(frame: &Frame<'a>, opcode: &str, operands: &[Spelt<'a>], after: &'a Instruction) -> Option<Match<'a>> {
    let mut partners = Partners::new();
    if opcode == after.opcode {
        zip(operands, after.explicit(), &mut partners)?;
        return Some(Match { partners, fold: None, exchanged: None });
    }
    let fold = frame.table.opcode(opcode)?.folds().find(|fold| fold.opcode == after.opcode)?;
    let (head, rest) = operands.split_at_checked(fold.operand)?;
    let (folded, tail) = rest.split_at_checked(1 + usize::from(fold.is_tied))?;
    let (head_after, rest) = after.explicit().split_at_checked(fold.operand)?;
    let (address, tail_after) = rest.split_at_checked(ADDRESS_OPERANDS)?;
    let cell = frame.slot(address, 1).filter(|_| !fold.is_broadcast).unwrap_or(Cell::Unchanging(address));

    zip(head, head_after, &mut partners)?;
    for operand in folded {
        let Spelt::Same(Operand::Register(before)) = operand else { return None };
        if before.is_def && matches!(cell, Cell::Unchanging(_)) {
            return None;
        }
        partners.push(Partner { before, after: cell });
    }
    zip(tail, tail_after, &mut partners)?;
    Some(Match { partners, fold: Some(fold), exchanged: None })
}

fn zip<'a>(before: &[Spelt<'a>], after: &'a [Operand], partners: &mut Partners<'a>) -> Option<()> {
    for (before, after) in before.iter().zip(after) {
        match (*before, after) {
            (Spelt::Same(Operand::Register(before)), Operand::Register(after)) if before.is_def == after.is_def => {
                partners.push(Partner { before, after: Cell::Register(after) });
            }
            (Spelt::Same(before), after) if before == after => {}
            // An immediate byte is printed with or without a sign.
            (Spelt::Number(number), Operand::Plain(text))
                if text.parse().is_ok_and(|other: i128| other as u8 == number as u8 && other.abs() < 256) => {}
            _ => return None,
        }
    }
    (before.len() == after.len()).then_some(())
}

fn commuted<'a>(
    frame: &Frame<'a>,
    before: &'a Instruction,
    opcode: &Opcode,
    mut operands: Spelling<'a>,
    after: &'a Instruction,
) -> Option<Match<'a>> {
    let explicit = before.explicit();
    let is_free_input = |&index: &usize| {
        let is_tied =
            opcode.shapes.iter().any(|shape| shape.operands.get(index).is_some_and(|rule| rule.tie.is_some()));
        explicit[index].register().is_some_and(|register| !register.is_def) && !is_tied
    };
    let last = (1..explicit.len()).rev().find(is_free_input).filter(|_| opcode.is(Flag::Commutable))?;
    let size = |index| frame.table.operand_size(opcode, index);
    if !is_free_input(&(last - 1)) || size(last - 1) != size(last) {
        return None;
    }
    operands.swap(last - 1, last);
    let immediate = explicit.get(last + 1).and_then(|operand| operand.plain()?.parse().ok());
    let (name, immediate) = lore::commuted(before.opcode, immediate, size(last)?)?;
    if let Some(number) = immediate {
        operands[last + 1] = Spelt::Number(number);
    }
    as_spelt(frame, &name, &operands, after)
}

/// To fold `TEST x, x`, LLVM first makes it `CMP x, 0`, and leaves it so if the fold fails.
fn as_comparison<'a>(frame: &Frame<'a>, before: &'a Instruction, after: &'a Instruction) -> Option<Match<'a>> {
    let bits = before.opcode.strip_prefix("TEST")?.strip_suffix("rr")?;
    let [first @ Operand::Register(left), Operand::Register(right)] = before.explicit() else { return None };
    let suffixes = ["", "8", "32"].into_iter().filter(|_| (left.name, left.part) == (right.name, right.part));
    let operands = [Spelt::Same(first), Spelt::Number(0)];
    suffixes.into_iter().find_map(|suffix| as_spelt(frame, &format!("CMP{bits}ri{suffix}"), &operands, after))
}
