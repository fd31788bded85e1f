//! A target with no file here. All that is known of it is in the `target` lines of a table that the user gave.

use super::hooks::{
    self, Description, Evidence, FIXED_BY_PLATFORM, FunctionInfo, Reserved, STACK_POINTER, Sample, StackAddress,
    TableFile, Target,
};
use crate::mir::{Instruction, Operand, Register};
use crate::table::{Access, Classifier, Extension, Role};
use itertools::Itertools;

pub(super) struct Generic {
    description: &'static Description,
    reserved: Vec<&'static str>,
}

impl Generic {
    /// The error names the line that is missing.
    pub fn new(text: &'static str, triple: &'static str) -> Result<Self, String> {
        let lines = text.lines().filter_map(|line| line.strip_prefix("target ")?.split_once(' ')).collect_vec();
        let words = |key: &str| {
            lines.iter().filter(|(own, _)| *own == key).flat_map(|(_, words)| words.split(' ')).collect_vec()
        };
        let only = |key: &str| words(key).pop().ok_or_else(|| format!("it has no line `target {key}`"));
        let stack_pointer = only("stack-pointer")?;
        let pointer_size = only("pointer-size")?.parse().ok().filter(|size| (1..=16).contains(size));
        let call_frames = words("call-frame").into_iter().tuples().map(|(opens, closes)| [opens, closes]).collect_vec();
        let zero_registers = words("zero").into_iter().map(|name| &*format!("${name}").leak()).collect_vec();
        let description = Description {
            name: hooks::architecture(triple),
            table: &TableFile { name: "", text: None },
            // With no more known, a register may be read without being live.
            classifier: Classifier {
                role: |_| Role::Special,
                kind: |_| None,
                narrow_classes: &[],
                pointer_classes: &[],
                preferred_part: None,
            },
            pointer_size: pointer_size.ok_or("its pointer size is not a number of bytes")?,
            is_big_endian: only("byte-order")? == "big",
            other_byte_order: None,
            stack_alignment: 1,
            older: None,
            save_area: 0,
            stack_pointer,
            frame_pointer: stack_pointer,
            link_register: None,
            callee_saved: &[],
            sometimes_saved: &[],
            red_zone: 0,
            saves_in_red_zone: false,
            simplifies: false,
            folded_address: None,
            call_frame_opcodes: call_frames.leak(),
            zero_registers: zero_registers.leak(),
            environment: &[],
            status: &[],
            kept_by_calls: [vec![stack_pointer], words("zero"), words("reserved")].concat().leak(),
            exception_registers: &[],
            extensible_mask: None,
            returned_argument: None,
            restored_by_calls: None,
            banks: &[],
        };
        Ok(Self { description: Box::leak(Box::new(description)), reserved: words("reserved") })
    }
}

impl Target for Generic {
    fn description(&self) -> &'static Description {
        self.description
    }

    fn is_generic(&self) -> bool {
        true
    }

    fn has_triple(&self, triple: &str) -> bool {
        hooks::architecture(triple) == self.description.name
    }

    fn evidence(&self, _sample: Sample) -> Option<Evidence> {
        None
    }

    fn reserved(&self, root: &str, _function: FunctionInfo) -> Option<Reserved> {
        if root == self.description.stack_pointer {
            return Some(STACK_POINTER);
        }
        self.reserved.contains(&root).then_some(FIXED_BY_PLATFORM)
    }

    /// What any other operand adds to an address is not known, so each must be zero.
    fn stack_address(&self, address: &[Operand], _access: Access) -> Option<StackAddress> {
        let others = address.iter().filter(|operand| !matches!(operand.text(), "0" | "$noreg"));
        hooks::frame_index_with_offset(others.exactly_one().ok()?, None, 1)
    }

    fn is_store_to_stack_slot<'a>(
        &self,
        store: &'a Instruction<'a>,
        access: Access,
    ) -> Option<(&'a Register<'a>, StackAddress)> {
        let (source, address) = match store.explicit() {
            [Operand::Register(source), address @ ..] | [address @ .., Operand::Register(source)] => (source, address),
            _ => return None,
        };
        Some((source, self.stack_address(address, access)?))
    }

    fn rest_of_register(&self, _opcode: &str, _size: u32) -> Option<Extension> {
        Some(Extension::Unknown)
    }

    /// Such an input may be what a predicate leaves in the result.
    fn is_never_repeated(&self, instruction: &Instruction) -> bool {
        instruction.implicit().any(|input| input.tie.is_some())
    }
}
