//! Groups a log's listings into compiles of one function, and finds the two around the allocator.

use super::completion::{self, Completion, Sequel};
use super::damage::{Damage, MIXED_HELP};
use super::dump::{Dump, Heading, Position};
use super::pass::Changes;
use super::scan::{self, Ending, Listing};
use super::{Context, Listed};
use indexmap::IndexMap;
use itertools::Itertools;
use regscope_core::ir::Line;
use regscope_core::text::pairing;
use regscope_core::text::{InputError, Span};
use rustc_hash::FxHashSet;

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
        if dump.is_from_selection() && self.starts_again_with(dump) {
            self.mark_mixed(dump.span.first_line, "two functions of this name are compiled at once");
        }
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
            let is_other = |first| body(first) != body(dump) && !lacks_listing_between(first, dump);
            if self.before.is_some_and(|first| is_other(first) && ![first, dump].iter().all(has_tiles)) {
                self.mark_mixed(dump.span.first_line, "the allocator is given two different functions of this name");
            }
        }
    }

    /// Another module may have a function of the same name.
    fn is_paired_again_by(&self, dump: Dump) -> bool {
        completion::ends_with_a_pair(&self.all) && self.all[0].heading == dump.heading && !self.has_started
    }

    fn starts_again_with(&self, dump: Dump) -> bool {
        matches!(self.all[..], [first, .., last] if first.heading == dump.heading && last.heading != dump.heading)
    }

    fn mark_mixed(&mut self, line: Line, message: impl Into<String>) {
        self.damage.get_or_insert_with(|| Damage::Mixed { line, message: message.into() });
    }

    fn is_repeated_by(&self, dump: Dump) -> bool {
        let is_rewriter = dump.pass().is_some_and(|pass| pass.changes == Changes::Rewriting);
        is_rewriter && self.after.is_some_and(|after| after.heading == dump.heading)
    }

    /// Where its last dump starts.
    fn last_line(&self) -> Option<Line> {
        self.all.last().map(|dump| dump.span.first_line)
    }

    fn first_heading(&self) -> Option<&'a str> {
        self.all.first()?.heading.map(|Heading { title, .. }| title)
    }

    fn completion(&self, sequel: Sequel) -> Completion {
        if matches!(self.damage, Some(Damage::Cut { .. })) {
            return Completion::Open;
        }
        completion::completion(&self.all, self.before.is_some() && self.after.is_some(), sequel)
    }

    fn list(self, sequel: Sequel, listed: &mut Vec<pairing::Dump<Listed>>) {
        // With nothing after it, the dump that shows how far the allocator came is the one to list.
        let before = if self.after.is_some() { self.before } else { self.during.or(self.before) };
        let is_listed = |dump: &&Dump| before.iter().chain(&self.after).any(|half| half.is(dump));
        let mut history: Vec<_> =
            self.all.iter().filter(|dump| !is_listed(dump)).map(|dump| dump.span.clone()).collect();
        for (dump, is_after) in [(before, false), (self.after, true)] {
            let Some(dump) = dump else { continue };
            let context = Context {
                damage: self.damage.clone(),
                is_from_log: true,
                completion: self.completion(sequel),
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

/// x86 allocates AMX's tiles in a round of their own.
fn has_tiles(dump: &Dump) -> bool {
    dump.code().contains("LDTILECFG")
}

/// A link has blank lines for the dumps that its verdict does not need, such as the output of the allocator's first round.
/// Where its log was mixed, the link says so itself.
fn lacks_listing_between(first: Dump, second: Dump) -> bool {
    const SHORTEST_LISTING: &str = "\n\n\n\n\n\n";
    let between = second.span.source.text.get(first.span.bytes.end..second.span.bytes.start);
    between.is_some_and(|text| text.contains(SHORTEST_LISTING))
}

pub(super) fn listed(file: &Span, errors: &mut Vec<InputError>) -> Vec<pairing::Dump<Listed>> {
    if let Some(line) = scan::first_difference(file) {
        let error = file.error(line, "this log shows differences, and regscope needs whole listings");
        errors.push(error.with_help("use -print-changed=quiet in place of -print-changed=diff or cdiff"));
        return Vec::new();
    }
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
    let mut previous_name = "";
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
        let comes_back = std::mem::replace(&mut previous_name, &listing.name) != listing.name;
        if is_repeat
            || (comes_back && compile.is_paired_again_by(dump))
            || (compile.after.is_some() && !dump.is_allocated())
        {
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
    // No module has two functions of one name.
    let last_superseded = done.iter().filter_map(Compile::last_line).max();
    done.extend(open.into_values());
    mark_unfinished(&mut done);
    let last_line = scan.listings.last().map(|listing| listing.span.first_line);
    let module_start = last_module_start(&done);
    let mut listed = Vec::new();
    for compile in done {
        let sequel = match compile.last_line() {
            line if line == last_line => Sequel::Nothing,
            line if line < module_start || line <= last_superseded => Sequel::AnotherModule,
            _ => Sequel::AnotherFunction,
        };
        compile.list(sequel, &mut listed);
    }
    listed
}

/// A new module has begun where a function starts after the log has come back to an earlier one.
fn last_module_start(compiles: &[Compile]) -> Option<Line> {
    let lines = compiles.iter().filter_map(|compile| Some((*compile.all.first()?, *compile.all.last()?)));
    let lines = lines.filter(|(first, _)| !first.is_allocated());
    let extents = lines.map(|(first, last)| (first.span.first_line, last.span.first_line)).sorted();
    let (mut furthest, mut has_come_back, mut module_start) = (None, false, None);
    for (first, last) in extents {
        if Some(first) < furthest {
            has_come_back = true;
        } else if std::mem::take(&mut has_come_back) {
            module_start = Some(first);
        }
        furthest = furthest.max(Some(last));
    }
    module_start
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

/// The same flags that showed one function's allocation, or its code after a pass, would have shown each one's.
fn mark_unfinished(compiles: &mut [Compile]) {
    let allocated = compiles.iter().filter(|compile| compile.before.is_some() && compile.after.is_some());
    let first_headings: FxHashSet<_> = allocated.filter_map(Compile::first_heading).collect();
    let headings = compiles.iter().flat_map(|compile| &compile.all).filter_map(|dump| dump.heading);
    let printed_after: FxHashSet<_> =
        headings.filter(|heading| heading.position == Position::After).map(|heading| heading.title).collect();
    for compile in compiles.iter_mut().filter(|compile| compile.damage.is_none()) {
        let (Some(last), Some(first_heading)) = (compile.all.last(), compile.first_heading()) else { continue };
        let is_unanswered =
            |heading: &Heading| heading.position == Position::Before && printed_after.contains(heading.title);
        let state = if compile.after.is_none() && first_headings.contains(first_heading) {
            "is not allocated yet".into()
        } else if let Some(heading) = last.heading.filter(is_unanswered) {
            format!("is still in {}", heading.name())
        } else {
            continue;
        };
        let message = format!("the log is cut off after this listing of {}, which {state}", compile.name);
        compile.damage = Some(Damage::Cut { line: last.span.first_line, message });
    }
}
