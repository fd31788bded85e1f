//! One listing of a function, and where in the pipeline it was printed.

use super::pass::{Changes, Pass};
use crate::mir::{LOG_HEADING, LOG_START, Properties, Property};
use regscope_core::text::{Span, has};
use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Position {
    Before,
    After,
}

/// `*** IR Dump After Virtual Register Rewriter (virtregrewriter) ***`
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Heading<'a> {
    pub position: Position,
    /// As the log spells it: with the legacy pass manager, a title and then the name in brackets.
    pub title: &'a str,
    pub pass: Option<&'static Pass>,
}

impl<'a> Heading<'a> {
    pub fn parse(line: &'a str, function: &str) -> Option<Self> {
        let (position, rest) = line.split_once(LOG_HEADING)?.1.split_once(' ')?;
        let position = match position {
            "Before" => Position::Before,
            "After" => Position::After,
            _ => return None,
        };
        let title = rest.rsplit_once(" ***")?.0;
        let title = title.strip_suffix(function).and_then(|title| title.strip_suffix(" on ")).unwrap_or(title);
        let mut heading = Self { position, title, pass: None };
        heading.pass = Pass::named(heading.name());
        Some(heading)
    }

    pub fn name(&self) -> &'a str {
        match self.title.strip_suffix(')').and_then(|title| title.rsplit_once(" (")) {
            // A pass that is not registered has no name for the command line.
            Some((title, "")) => title,
            Some((_, name)) => name,
            None => self.title,
        }
    }
}

impl fmt::Display for Heading<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", if self.position == Position::Before { "before" } else { "after" }, self.title)
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Dump<'a> {
    pub span: &'a Span,
    /// A MIR file has none, and neither has `print<live-intervals>`.
    pub heading: Option<Heading<'a>>,
    /// Those that a log lists. A MIR file's are not read until it is parsed.
    pub properties: Properties,
}

/// The function's name and its properties, from what follows [`LOG_START`].
pub(super) fn split_title(title: &str) -> (&str, &str) {
    let title = title.trim_ascii();
    title.rsplit_once(':').unwrap_or((title, ""))
}

impl<'a> Dump<'a> {
    /// `None` for other lines of a file, such as its triple.
    pub fn of(span: &'a Span) -> Option<Self> {
        let text = span.text();
        if text.starts_with("name:") {
            return Some(Self { span, heading: None, properties: Properties::default() });
        }
        let (above, rest) = text.split_once(LOG_START)?;
        let (name, properties) = split_title(rest.lines().next().unwrap_or(""));
        let heading = above.lines().next().and_then(|line| Heading::parse(line, name));
        Some(Self { span, heading, properties: Properties::parse(properties) })
    }

    pub fn pass(&self) -> Option<&'static Pass> {
        self.heading?.pass
    }

    pub fn is_output(&self) -> bool {
        self.heading.is_some_and(|heading| heading.position == Position::After)
    }

    pub fn is_allocators_input(&self) -> bool {
        self.heading.is_some_and(|heading| heading.position == Position::Before)
            && self.pass().is_some_and(Pass::is_allocator)
    }

    /// Whether it is the first that there can be of a function.
    pub fn is_from_selection(&self) -> bool {
        let names = ["irtranslator", "SelectionDAGISelPass"];
        self.heading
            .is_some_and(|heading| heading.title.contains(" Instruction Selection") || names.contains(&heading.name()))
    }

    /// Whether it shows that allocation began.
    pub fn is_from_allocation(&self) -> bool {
        self.pass().is_some_and(Pass::is_part_of_allocation)
    }

    /// That flag alone puts no comment sign ahead of a heading.
    pub fn is_from_print_changed(&self) -> bool {
        self.span.text().starts_with(LOG_HEADING)
    }

    /// Where it was printed, as `after machine-cse`.
    pub fn stage(&self) -> String {
        match self.heading {
            Some(heading) => Heading { title: heading.name(), ..heading }.to_string(),
            None => self.to_string(),
        }
    }

    pub fn is(&self, other: &Dump) -> bool {
        std::ptr::eq(self.span, other.span)
    }

    /// Of a log's dump.
    pub fn is_allocated(&self) -> bool {
        self.properties.has(Property::NoVRegs) && !self.is_allocators_input()
    }

    /// Whether the allocator has given out one kind of register, and leaves the others to a later round. RISC-V does
    /// that with its vectors.
    pub fn ends_an_early_round(&self) -> bool {
        let rewrites = self.pass().is_some_and(|pass| matches!(pass.changes, Changes::Rewriting | Changes::Allocation));
        rewrites && self.is_output() && !self.is_allocated() && has(self.span.text(), "renamable $")
    }

    /// Its text less the heading. Most passes change nothing.
    pub fn code(&self) -> &'a str {
        let text = self.span.text();
        if self.heading.is_some() { text.split_once('\n').map_or(text, |(_, code)| code) } else { text }
    }
}

impl fmt::Display for Dump<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.heading {
            Some(heading) => heading.fmt(f),
            None => write!(f, "at {}:{}", self.span.source.name, self.span.first_line.number),
        }
    }
}
