//! In a log of many passes, finds the first after which a function is malformed.

use crate::pipeline::Dump;
use crate::target::Subtarget;
use crate::{mir, verify};
use regscope_core::ir::Line;

pub(super) struct FirstMalformed<'a> {
    pub dump: Dump<'a>,
    /// Of its first fault.
    pub line: Line,
    /// The dump before it, which is well-formed.
    pub previous: Option<Dump<'a>>,
}

/// A dump that has been verified already, with the line of its first fault.
pub(super) type Verified<'a> = (Dump<'a>, Option<Line>);

/// `dumps` are in the order of the log.
pub(super) fn first_malformed<'a>(
    subtarget: Subtarget,
    dumps: &[Dump<'a>],
    verified: &[Verified],
) -> Option<FirstMalformed<'a>> {
    let mut previous: Option<Dump> = None;
    for &dump in dumps {
        let is_new = previous.is_none_or(|previous| previous.code() != dump.code());
        let known = verified
            .iter()
            .find(|(other, fault)| other.is(&dump) || (is_new && fault.is_none() && other.code() == dump.code()));
        let fault = match known {
            Some(&(_, fault)) => fault,
            None if is_new => first_fault(subtarget, dump),
            None => None,
        };
        if let Some(line) = fault {
            return Some(FirstMalformed { dump, line, previous });
        }
        previous = Some(dump);
    }
    None
}

fn first_fault(subtarget: Subtarget, dump: Dump) -> Option<Line> {
    // A function that GlobalISel gives up on is emptied, and then selected afresh.
    let listing = mir::parse(dump.span, Some(subtarget.table)).ok()?;
    verify::verify(subtarget, &listing).first().map(|first| first.finding.line)
}

impl FirstMalformed<'_> {
    pub fn blame(&self) -> String {
        blame(self.dump, self.previous)
    }
}

pub(super) fn blame(malformed: Dump, previous: Option<Dump>) -> String {
    match previous {
        Some(previous) => format!("the function is first malformed {malformed}; it was well-formed {previous}"),
        None => format!("the function is malformed in its first dump, {malformed}"),
    }
}
