//! Groups a log's listings into compiles of one function, and finds the two around the allocator.

use super::damage::{Damage, MIXED_HELP};
use super::dump::{Dump, Heading};
use super::pass::Changes;
use super::scan::{self, Ending, Listing};
use super::{Context, Listed};
use indexmap::IndexMap;
use regscope_core::ir::Line;
use regscope_core::text::pairing;
use regscope_core::text::{InputError, Span};
use rustc_hash::FxHashSet;

/// A pass that every target runs after the outliner, from LLVM 16 on.
const PAST_OUTLINER: &str = "stack-frame-layout";

/// What a log has shown of one compile of a function.
#[derive(Default)]
struct Compile<'a> {
    name: &'a str,
    before: Option<Dump<'a>>,
    /// The allocator has started, so no later dump is its input.
    has_started: bool,
    /// The latest dump from inside the allocation.
    during: Option<Dump<'a>>,
    after: Option<Dump<'a>>,
    all: Vec<Dump<'a>>,
    damage: Option<Damage>,
    mixed_from: Option<Line>,
}

impl<'a> Compile<'a> {
    fn add(&mut self, dump: Dump<'a>) {
        self.all.push(dump);
        if dump.is_allocated() {
            self.after.get_or_insert(dump);
        } else if dump.is_from_allocation() && !dump.is_allocators_input() {
            self.has_started = true;
            self.during = Some(dump);
        } else if !self.has_started {
            self.has_started = dump.is_allocators_input() || dump.heading.is_none();
            self.before = Some(dump);
        } else if dump.is_allocators_input() && self.during.is_none() {
            // Some targets run the allocator twice, and the first round leaves most functions as they were.
            if self.before.is_some_and(|first| body(first) != body(dump) && !lacks_listing_between(first, dump)) {
                self.mark_mixed(dump.span.first_line, "the allocator is given two different functions of this name");
            }
        }
    }

    fn mark_mixed(&mut self, line: Line, message: impl Into<String>) {
        self.damage.get_or_insert_with(|| Damage::Mixed { line, message: message.into() });
    }

    fn is_repeated_by(&self, dump: Dump) -> bool {
        let is_rewriter = dump.pass().is_some_and(|pass| pass.changes == Changes::Rewriting);
        is_rewriter && self.after.is_some_and(|after| after.heading == dump.heading)
    }

    fn first_heading(&self) -> Option<&'a str> {
        self.all.first()?.heading.map(|Heading { title, .. }| title)
    }

    /// The machine outliner works on a whole module, so the passes after it come back to each function much later.
    fn is_finished(&self) -> bool {
        let is_past_outliner = |dump: &Dump| dump.heading.is_some_and(|heading| heading.name() == PAST_OUTLINER);
        let ends_with_allocation = self.all.last().is_some_and(|last| last.heading.is_none() || last.pass().is_some());
        let is_whole =
            self.before.is_some() && self.after.is_some() && !matches!(self.damage, Some(Damage::Cut { .. }));
        is_whole && (ends_with_allocation || self.all.iter().any(is_past_outliner))
    }

    fn list(self, listed: &mut Vec<pairing::Dump<Listed>>) {
        // With nothing after it, the dump that shows how far the allocator came is the one to list.
        let before = if self.after.is_some() { self.before } else { self.during.or(self.before) };
        let is_listed = |dump: &&Dump| before.iter().chain(&self.after).any(|half| std::ptr::eq(half.span, dump.span));
        let mut history: Vec<_> =
            self.all.iter().filter(|dump| !is_listed(dump)).map(|dump| dump.span.clone()).collect();
        for (dump, is_after) in [(before, false), (self.after, true)] {
            let Some(dump) = dump else { continue };
            let context = Context {
                damage: self.damage.clone(),
                is_from_log: true,
                is_finished: self.is_finished(),
                mixed_from: self.mixed_from,
                ..Context::default()
            };
            let extra = Listed { module: Vec::new(), history: std::mem::take(&mut history), context };
            listed.push(pairing::Dump { name: self.name.into(), span: dump.span.clone(), is_after, extra });
        }
    }
}

/// Less the title, whose properties change with no change to the code.
fn body<'a>(dump: Dump<'a>) -> &'a str {
    dump.code().split_once('\n').map_or("", |(_, body)| body)
}

/// A link has blank lines for the dumps that its verdict does not need, such as the output of the allocator's first round.
/// Where its log was mixed, the link says so itself.
fn lacks_listing_between(first: Dump, second: Dump) -> bool {
    const SHORTEST_LISTING: &str = "\n\n\n\n\n\n";
    let between = second.span.source.text.get(first.span.bytes.end..second.span.bytes.start);
    between.is_some_and(|text| text.contains(SHORTEST_LISTING))
}

pub(super) fn listed(file: &Span, errors: &mut Vec<InputError>) -> Vec<pairing::Dump<Listed>> {
    let scan = scan::scan(file);
    if let Some(line) = scan.cut_head {
        errors.push(file.error(line, "the start of this listing is cut off"));
    }
    if let Some(line) = scan.bare_heading.filter(|_| scan.stray_end.is_none()) {
        errors.push(file.error(line, "the log is cut off at the heading of a listing"));
    }
    if let Some(line) = scan.stray_end {
        errors.push(file.error(line, "two compiles wrote to this log at once").with_help(MIXED_HELP));
    }
    let first_interrupted = scan.listings.iter().find(|listing| listing.ending == Ending::Interrupted);
    let mixed_from = first_interrupted.map(|listing| listing.last_line).into_iter().chain(scan.stray_end).min();

    let (mut done, mut open) = (Vec::new(), IndexMap::<&str, Compile>::new());
    for listing in &scan.listings {
        let Some(dump) = Dump::of(&listing.span) else { continue };
        let compile = open.entry(&listing.name).or_default();
        let is_repeat = compile.is_repeated_by(dump);
        if is_repeat {
            compile.mark_mixed(
                dump.span.first_line,
                "two functions of this name leave the allocator, one after the other",
            );
        }
        if is_repeat || (compile.after.is_some() && !dump.is_allocated()) {
            done.push(std::mem::take(compile));
        }
        compile.name = &listing.name;
        if listing.ending != Ending::Whole && compile.after.is_some() {
            errors.push(file.error(listing.last_line, unended(listing)));
            continue;
        }
        compile.add(dump);
        compile.mixed_from = mixed_from.filter(|&from| from <= listing.last_line);
        if listing.ending != Ending::Whole {
            compile.damage = Some(Damage::Cut { line: listing.last_line, message: unended(listing) });
        } else if let Some(from) = compile.mixed_from {
            compile.damage.get_or_insert_with(|| Damage::after_mixing(dump.span.first_line, from));
        }
    }
    if let Some(line) = scan.cut_tail {
        let last = scan.listings.last().and_then(|listing| open.get_mut(listing.name.as_str()));
        match last.filter(|compile| compile.after.is_none()) {
            Some(compile) => {
                let message = format!("the log is cut off at the heading of the next listing of {}", compile.name);
                compile.damage = Some(Damage::Cut { line, message });
            }
            None => errors.push(file.error(line, "the log is cut off at the heading of a listing")),
        }
    }
    done.extend(open.into_values());
    mark_unfinished(&mut done);
    let mut listed = Vec::new();
    for compile in done {
        compile.list(&mut listed);
    }
    listed
}

fn unended(listing: &Listing) -> String {
    let name = &listing.name;
    match listing.ending {
        Ending::Interrupted => {
            format!("the listing of {name} does not end: it is cut off, or two compiles wrote at once")
        }
        _ => format!("the log is cut off inside the listing of {name}"),
    }
}

/// The same flags that showed one function's allocation would have shown each one's.
fn mark_unfinished(compiles: &mut [Compile]) {
    let allocated = compiles.iter().filter(|compile| compile.after.is_some());
    let headings: FxHashSet<_> = allocated.filter_map(Compile::first_heading).collect();
    for compile in compiles.iter_mut().filter(|compile| compile.after.is_none() && compile.damage.is_none()) {
        if let (Some(last), Some(heading)) = (compile.all.last(), compile.first_heading())
            && headings.contains(heading)
        {
            let message =
                format!("the log is cut off after this listing of {}, which is not allocated yet", compile.name);
            compile.damage = Some(Damage::Cut { line: last.span.first_line, message });
        }
    }
}
