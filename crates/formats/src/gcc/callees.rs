//! With `-fipa-ra`, a value may stay in a register that the callee is known to leave alone. The dump does not print
//! which those are, so they are taken from the callee's own listing.

use super::listing::Insn;
use memchr::memmem;
use regscope_core::text::Span;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};

const DECLARATION: &str = "REG_CALL_DECL (symbol_ref";
/// Before a register, each of these says that it is written.
const WRITERS: [&str; 8] =
    ["(set (", "(clobber (", "(pre_inc:", "(pre_dec:", "(post_inc:", "(post_dec:", "(pre_modify:", "(post_modify:"];

/// Each register's number, and a mode in which it is written.
pub type Writes = BTreeSet<(u32, String)>;

/// For each callee that is listed earlier and whose own calls are known, what it and they write.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Callees(pub BTreeMap<String, Writes>);

impl Callees {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// The symbol of a callee that is defined in the same file, where GCC took note of it.
pub fn local_callee<'a>(call: &Insn<'a>) -> Option<&'a str> {
    const EXTERNAL: u32 = 0x40;
    let symbol = call.note("REG_CALL_DECL")?;
    let flags = symbol.attributes.strip_prefix("[flags 0x")?.split(']').next()?;
    (u32::from_str_radix(flags, 16).ok()? & EXTERNAL == 0).then(|| symbol.word(0).trim_start_matches('*'))
}

/// `text` starts inside a destination.
fn written_register(text: &str) -> Option<(u32, String)> {
    let line = text.lines().next()?;
    let (head, register) = line.split_once("reg").filter(|(head, _)| !head.contains("mem"))?;
    let register = if head.ends_with("sub") { register.split_once("(reg")?.1 } else { register };
    let mut words = register.split_once(':')?.1.split(' ');
    let mode = words.next()?;
    Some((words.next()?.parse().ok()?, mode.into()))
}

/// Goes through one file's listings after allocation in order, as GCC did.
#[derive(Default)]
pub struct Survey(FxHashMap<String, Listed>);

/// A function whose calls are all known.
struct Listed {
    listing: Span,
    callees: Callees,
    /// Most functions have no caller in their file, and are never searched.
    writes: OnceCell<Writes>,
}

fn after<'t>(text: &'t str, mark: &'static str) -> impl Iterator<Item = &'t str> {
    memmem::find_iter(text.as_bytes(), mark).map(move |at| &text[at + mark.len()..])
}

impl Listed {
    fn writes(&self) -> &Writes {
        self.writes.get_or_init(|| {
            let own =
                WRITERS.into_iter().flat_map(|mark| after(self.listing.text(), mark)).filter_map(written_register);
            own.chain(self.callees.0.values().flatten().cloned()).collect()
        })
    }
}

impl Survey {
    pub fn add(&mut self, symbol: &str, listing: &Span) -> Callees {
        let names = after(listing.text(), DECLARATION).filter_map(|rest| rest.split('"').nth(1));
        let called: Vec<_> = names.map(|name| name.trim_start_matches('*')).collect();
        let known = called.iter().filter_map(|&callee| Some((callee.to_owned(), self.0.get(callee)?.writes().clone())));
        let callees = Callees(known.collect());
        let are_known = called.iter().all(|&callee| callees.0.contains_key(callee));
        if are_known && after(listing.text(), "(call_insn").count() == called.len() {
            self.0.insert(
                symbol.into(),
                Listed { listing: listing.clone(), callees: callees.clone(), writes: OnceCell::new() },
            );
        }
        callees
    }
}
