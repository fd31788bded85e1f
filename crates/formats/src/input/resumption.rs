//! LLVM comes back to each function at the end of its module. Where a module is too large to hold, a function is given
//! out before that, and its last listing is kept to compare the rest with.

use crate::{Source, Span, Unit, llvm};
use rustc_hash::FxHashMap;
use std::sync::Arc;

#[derive(Default)]
pub(super) struct Resumptions {
    /// By the function's name. Each is a copy, so that its piece of the log can be dropped.
    last_listings: FxHashMap<String, Span>,
}

impl Resumptions {
    /// Takes each batch as it is given out.
    pub fn join(&mut self, units: &mut Vec<Unit>) {
        units.retain_mut(|unit| match self.last_listings.remove(&unit.name) {
            Some(listing) if llvm::job(unit).starts_after_allocation() => {
                unit.history.push(listing);
                unit.context.is_resumed = true;
                llvm::job(unit).has_work()
            }
            _ => true,
        });
        for unit in units.iter().filter(|unit| unit.context.is_from_log && !unit.history.is_empty()) {
            if let Some(last) = llvm::job(unit).resumes_from() {
                let source = Arc::new(Source { name: last.source.name.clone(), text: last.text().into() });
                self.last_listings
                    .insert(unit.name.clone(), Span { first_line: last.first_line, ..Span::whole(&source, 0) });
            }
        }
    }
}
