//! The rules on one node's own registers: what must be in one, and which of them must differ.
//!
//! A node's code has four steps: it loads, uses, defines and saves. Its inputs, its temporaries and its result each
//! hold a register for some of those steps, and no two may hold one register in the same step.

use super::effects::Emitter;
use super::listing::{Node, Referent};
use super::needs::{self, Needs, Timing};
use super::operands::{Use, Uses};
use super::ranges::Temporary;
use super::storage::WORD;
use super::target::RCX;
use regscope_core::{Fragment, Phrase, phrase, rule};
use std::ops::Range;

const LOAD: u32 = 0;
const USE: u32 = 1;
const DEFINE: u32 = 2;
const END: u32 = 4;

#[derive(Clone, Copy, PartialEq)]
enum Role<'a> {
    Input(&'a str),
    /// A constant or an address in the frame, which is loaded into a temporary.
    Constant(&'a str),
    Temporary,
    ShiftCount,
    Result(&'a str),
}

struct Tenant<'a> {
    role: Role<'a>,
    register: u8,
    steps: Range<u32>,
}

impl Role<'_> {
    fn describe(self) -> Phrase {
        match self {
            Self::Input(name) | Self::Constant(name) => phrase!["the input ", Fragment::Value(name.into())],
            Self::Temporary => phrase!["a temporary"],
            Self::ShiftCount => phrase!["the count of the shift"],
            Self::Result(name) => phrase!["the result ", Fragment::Value(name.into())],
        }
    }
}

impl<'a> Emitter<'a> {
    pub fn check_registers_are_given(&mut self, node: &'a Node<'a>, uses: &Uses<'a>) {
        let (target, listing) = (self.storage.target, self.storage.listing);
        let mut lacking = Vec::new();
        if Needs::of(target, listing, node).result_in_register
            && node.result.group.is_some()
            && node.result.register.is_none()
        {
            lacking.push(node.name());
        }
        for input in uses.list.iter().filter(|input| input.mention.register.is_none() && !input.is_shared) {
            let needs_one = match listing.find(input.mention.name) {
                Some(Referent::Constant(index)) => {
                    let (constant, operands) = (&listing.constants[index], &input.user.operands);
                    let is_repeated = input.operand == 2 && operands[0].name == input.mention.name;
                    !is_repeated
                        && needs::constant_needs_register(
                            target,
                            input.user,
                            input.operand,
                            constant.kind.size,
                            constant.integer(),
                        )
                }
                _ => {
                    input.mention.group.is_some()
                        && Needs::of(target, listing, input.user).in_register.contains(&input.operand)
                }
            };
            if needs_one {
                lacking.push(input.mention.name);
            }
        }
        for name in lacking {
            let message = phrase![Fragment::Value(name.into()), " must be in a register here, but has none"];
            self.diagnostics.push((rule::CONSTRAINT, message));
        }
    }

    pub fn check_clashes(&mut self, node: &'a Node<'a>, uses: &Uses<'a>) {
        let tenants = self.tenants(node, uses);
        let is_input = |tenant: &Tenant| matches!(tenant.role, Role::Input(_) | Role::Constant(_));
        // The equations tell whether two inputs agree, and whether one survives a result that is made in place.
        let is_in_place = self.has_accumulator(node, uses);
        for (index, second) in tenants.iter().enumerate().filter(|(_, tenant)| !is_input(tenant)) {
            let clashes = |first: &&Tenant| {
                first.register == second.register
                    && first.steps.start.max(second.steps.start) < first.steps.end.min(second.steps.end)
                    && !(is_in_place && is_input(first) && matches!(second.role, Role::Result(_)))
            };
            if let Some(first) = tenants[..index].iter().find(clashes) {
                let place = Fragment::Location(self.storage.target.spell(first.register, WORD));
                let message = phrase![
                    first.role.describe(),
                    " and ",
                    second.role.describe(),
                    " need ",
                    place,
                    " at the same time"
                ];
                self.diagnostics.push((rule::CONSTRAINT, message));
            }
        }
    }

    /// Inputs come first, and the result last.
    fn tenants(&self, node: &'a Node<'a>, uses: &Uses<'a>) -> Vec<Tenant<'a>> {
        let (target, mut tenants) = (self.storage.target, Vec::new());
        let mut add = |role, register: Option<&str>, steps| {
            if let Some(register) = register.and_then(|name| target.number(name)) {
                tenants.push(Tenant { role, register, steps });
            }
        };
        let (timing, temporaries) = (Needs::of(target, self.storage.listing, node).timing, self.temporaries_of(node));
        for input in &uses.list {
            let name = input.mention.name;
            if self.storage.is_constant(&input.mention) && input.mention.is_spilled {
                let listed = temporaries.iter().find(|temporary| self.stands_for(temporary, input));
                add(
                    Role::Constant(name),
                    input.mention.register,
                    listed.map_or(LOAD..DEFINE, |temporary| temporary.steps.clone()),
                );
            } else if !self.is_taken_first(node, input, timing) {
                add(Role::Input(name), input.mention.register, LOAD..USE);
            }
        }
        for temporary in
            temporaries.iter().filter(|temporary| !uses.list.iter().any(|input| self.stands_for(temporary, input)))
        {
            add(Role::Temporary, Some(temporary.register), temporary.steps.clone());
        }
        let is_shift = target.is_x86() && node.rule_name() == "SHIFT";
        let count = node.operands.get(1).and_then(|count| count.register).and_then(|name| target.number(name));
        let first = node.operands.first().and_then(|first| first.register).and_then(|name| target.number(name));
        if is_shift {
            add(Role::ShiftCount, Some("%rcx"), USE..END);
        } else if target.is_x86()
            && uses.fused_shift.is_some_and(|count| count.and_then(|name| target.number(name)) != Some(RCX))
        {
            add(Role::ShiftCount, Some("%rcx"), LOAD..DEFINE);
        }
        // A shift rescues its first operand from `%rcx` by copying it to the result, before it looks at the count.
        if is_shift && first == Some(RCX) && count != first {
            add(Role::ShiftCount, node.operands.get(1).and_then(|count| count.register), USE..END);
        }
        let start = match timing {
            Timing::Late => DEFINE,
            Timing::ReusesFirst | Timing::Early => LOAD,
        };
        // The result of a call or a division comes out of a fixed register, after everything else.
        if !matches!(node.rule_name(), "CALL" | "MUL_INT" | "DIV_INT" | "MOD_INT") {
            add(Role::Result(node.name()), node.result.register, start..END);
        }
        tenants
    }

    /// Whether the code starts by moving the input to where it wants it, which frees the input's register.
    fn is_taken_first(&self, node: &Node, input: &Use, timing: Timing) -> bool {
        let is_first = input.at == 0 || node.operands.first().is_some_and(|first| first.name == input.mention.name);
        match (self.storage.target.is_x86(), input.user.rule_name()) {
            (_, "CALL" | "TAILCALL") => input.at > 1,
            (true, "MUL_INT" | "DIV_INT" | "MOD_INT") => input.operand == 1,
            (true, "SHIFT") => input.operand == 2,
            _ => timing == Timing::ReusesFirst && is_first,
        }
    }

    pub fn temporaries_of(&self, node: &Node) -> &'a [Temporary<'a>] {
        let listed =
            self.storage.ranges.zip(node.number()).and_then(|(ranges, number)| ranges.temporaries.get(&number));
        listed.map_or(&[], Vec::as_slice)
    }

    pub fn stands_for(&self, temporary: &Temporary, input: &Use) -> bool {
        let number = |name: &str| self.storage.target.number(name);
        input.position() == Some(temporary.operand)
            && input.mention.register.map(number) == Some(number(temporary.register))
    }
}
