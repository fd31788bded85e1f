//! What checking gives: a verdict, and findings as data.

use crate::ir::{BlockId, Bytes, EdgeId, Equation, Function, Line, ProgPoint, Site};
use crate::solve::ConflictId;
use crate::{Fragment, Phrase, Rule, phrase, rule};
use serde::{Deserialize, Serialize};
use std::fmt;
use strum::IntoStaticStr;

/// Ordered from best to worst; a function gets the worst that applies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, IntoStaticStr)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Verdict {
    /// Every read gets the right value on every path, and every other rule that the dump allows holds.
    Valid,
    /// The listing obeys its compiler's rules, and holds no allocation to check.
    WellFormed,
    /// Something that bears on value flow is missing or not understood.
    Inconclusive,
    /// The allocation is wrong.
    Invalid,
    /// The allocator's input, or a lone listing, breaks its compiler's own rules.
    Malformed,
}

impl Verdict {
    pub fn as_str(self) -> &'static str {
        self.into()
    }

    /// Whether the function is known to be wrong.
    pub fn is_failure(self) -> bool {
        self >= Self::Invalid
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

#[derive(Clone, Debug)]
pub struct Report {
    pub verdict: Verdict,
    pub scope: Option<String>,
    pub findings: Vec<Finding>,
    pub unchecked: Vec<String>,
    pub notes: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub rule: Rule,
    pub message: Phrase,
    pub line: Line,
    pub site: Option<Site>,
    /// What the user can do about it.
    pub help: Option<String>,
    pub flow: Option<Box<Flow>>,
    /// Whether it stems from the same mistake as the finding before it.
    pub has_same_cause: bool,
}

/// The instruction that is most likely the mistake.
#[derive(Clone, Debug)]
pub struct Culprit {
    pub site: Site,
    /// What it wrongly reads or writes, or what a missing move should write.
    pub location: Option<Bytes>,
    /// Given where one change there makes the function valid.
    pub reason: Option<Phrase>,
}

/// The two ends of a fault in value flow, and what lies between them.
#[derive(Clone, Debug)]
pub struct Flow {
    pub broken: ConflictId,
    /// The write that does the harm. It is the finding's own site, unless a move further on is to blame.
    pub harm: Site,
    /// Where more is known than the harm. [`Finding::guilty_site`] is for every finding.
    pub culprit: Option<Culprit>,
    /// The nearest read that suffers, and what it asks for.
    pub read: Site,
    pub wanted: Equation,
    pub found: Found,
    /// The edges from the finding's site to the read.
    pub path: Vec<EdgeId>,
    pub stretches: Vec<Stretch>,
    pub story: Vec<TraceStep>,
    pub diagnosis: Option<Diagnosis>,
    /// The nearest of the other reads that suffer.
    pub other_reads: Vec<Site>,
    /// Edges that lead from the entry to `path`. Together they are the run that the rest describes.
    pub approach: Vec<EdgeId>,
    /// Where the right value is put, in order.
    pub copies: Vec<(Site, Bytes)>,
    /// Where it then stays, whether or not an equation says so.
    pub whereabouts: Vec<Stretch>,
    /// The place of the right value that the harm overwrites.
    pub lost: Option<Bytes>,
    pub takings: Vec<Taking>,
    /// A move that carries only the first bytes of the right value, or what computes something else in its place.
    pub evident_mistake: Option<Site>,
    /// Every effect that makes, carries or loses the right value or the wrong one, and last the read.
    pub effects: Vec<ProgPoint>,
}

/// Where one equation of a route stands. Boundary `n` is just before instruction `n`.
#[derive(Clone, Debug)]
pub struct Stretch {
    pub block: BlockId,
    pub boundaries: std::ops::Range<usize>,
    pub equation: Equation,
}

/// What a read gets in place of its value, taking all paths to it together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Found {
    Uninitialised,
    #[strum(serialize = "varies by path")]
    VariesByPath,
    #[strum(serialize = "another value")]
    AnotherValue,
    /// The value takes two registers, and they hold different things.
    #[strum(serialize = "broken pair")]
    BrokenPair,
    Junk,
}

impl Found {
    /// As JSON spells it.
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

/// A usual mistake.
#[derive(Clone, Debug)]
pub struct Diagnosis {
    pub name: &'static str,
    pub text: Phrase,
    /// The edge of the path into a block that other edges bring the right value to.
    pub edge: Option<EdgeId>,
}

/// A move or a read that takes the wrong content.
#[derive(Clone, Debug)]
pub struct Taking {
    pub site: Site,
    pub from: Bytes,
    /// Where the right value then is.
    pub holders: Vec<Bytes>,
}

/// One line of a story.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TraceStep {
    pub site: Site,
    pub text: Phrase,
    /// Whether it only tells where control goes.
    pub is_travel: bool,
    /// Whether it tells of the code before.
    pub is_before: bool,
}

impl TraceStep {
    /// In the listing that it tells of.
    pub fn line(&self, function: &Function) -> Line {
        let before = function.inst(self.site).and_then(|inst| inst.before_line).filter(|_| self.is_before);
        before.unwrap_or_else(|| function.line_of(self.site))
    }
}

impl Finding {
    pub fn new(rule: Rule, line: Line, message: impl Into<Phrase>) -> Self {
        Self { rule, message: message.into(), line, site: None, help: None, flow: None, has_same_cause: false }
    }

    pub fn culprit(&self) -> Option<&Culprit> {
        self.flow.as_ref()?.culprit.as_ref()
    }

    /// What every view points at first.
    pub fn guilty_site(&self) -> Option<Site> {
        self.culprit().map(|culprit| culprit.site).or(self.flow.as_ref().map(|flow| flow.harm)).or(self.site)
    }

    pub fn guilty_line(&self, function: &Function) -> Line {
        self.guilty_site().filter(|&site| Some(site) != self.site).map_or(self.line, |site| function.line_of(site))
    }

    /// Why that is guilty, where the message speaks of another place.
    pub fn accusation(&self) -> Option<&Phrase> {
        let harm = self.flow.as_ref()?.harm;
        self.culprit().filter(|culprit| culprit.site != harm)?.reason.as_ref()
    }

    /// `code` is an opcode, or other text of the dump.
    pub fn not_understood(line: Line, code: &str, reason: &str) -> Self {
        Self::new(rule::NOT_UNDERSTOOD, line, phrase![Fragment::code(code), format!(" is not understood: {reason}")])
    }

    pub fn at(self, site: Site) -> Self {
        Self { site: Some(site), ..self }
    }

    pub fn with_help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }
}
