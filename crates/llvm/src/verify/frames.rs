//! Call frames open and close in pairs, with one size, on every path.

use super::Verifier;
use crate::mir::Operand;
use crate::table::Flag;
use regscope_core::ir::BlockId;
use regscope_core::rule;

/// The size of the frame that is open, if one is.
type Frame = Option<i64>;

fn describe(frame: Frame) -> String {
    frame.map_or("no call frame".into(), |size| format!("a call frame of {size} bytes"))
}

impl Verifier<'_> {
    pub(super) fn call_frames(&mut self) {
        let mut entries: Vec<Option<Frame>> = vec![None; self.listing.blocks.len()];
        entries[0] = Some(None);
        let mut pending = vec![0];
        while let Some(block) = pending.pop() {
            let exit = self.frames_in(block, entries[block].flatten());
            for edge in 0..self.cfg.outgoing(BlockId::new(block)).len() {
                let to = self.cfg.target(self.cfg.outgoing(BlockId::new(block))[edge]).index();
                match entries[to] {
                    None => {
                        entries[to] = Some(exit);
                        pending.push(to);
                    }
                    Some(entry) if entry != exit => {
                        let message = format!(
                            "{} leads to {} with {} open, and another block does with {}",
                            self.name(block),
                            self.name(to),
                            describe(exit),
                            describe(entry)
                        );
                        self.report_block(rule::CALL_FRAME, block, message);
                    }
                    Some(_) => {}
                }
            }
        }
    }

    fn frames_in(&mut self, block: usize, mut frame: Frame) -> Frame {
        let description = self.subtarget.description;
        let code = &self.listing.blocks[block].instructions;
        for (index, instruction) in code.iter().enumerate() {
            let size = |at: usize| instruction.operands.get(at).and_then(Operand::immediate).unwrap_or(0);
            let diagnostic: Option<String> = if description.opens_call_frame(instruction) {
                frame.replace(size(0).saturating_add(size(1))).map(|_| "this opens a call frame inside another".into())
            } else if description.closes_call_frame(instruction) {
                Some(frame.take())
                    .filter(|&open| open != Some(size(0)))
                    .map(|open| format!("this closes {}, but {} is open", describe(Some(size(0))), describe(open)))
            } else {
                let returns = || instruction.opcode.is_some_and(|opcode| opcode.is_always(Flag::Return));
                (frame.is_some() && index + 1 == code.len() && returns())
                    .then(|| format!("this returns with {} open", describe(frame)))
            };
            if let Some(message) = diagnostic {
                self.report(rule::CALL_FRAME, (block, index), message);
            }
        }
        frame
    }
}
