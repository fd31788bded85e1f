//! What `check --json` prints. These types are public through the `regscope` crate: fields may only be added.

use crate::{origin, symbols};
use regscope_core::Verdict;
use regscope_core::ir::{Function, Line, Site};
use regscope_explain::diagnose;
use regscope_formats::{Case, InputError, Outcome, Unit};
use serde::{Deserialize, Serialize};
use std::fmt;
use strum::IntoStaticStr;

/// The verdicts on some files that were read together.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    pub functions: Vec<FunctionReport>,
    /// Files and functions that could not be read.
    pub errors: Vec<InputError>,
    /// The files in folders that are not dumps.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub passed_over: Vec<String>,
}

/// The verdict on one function.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[non_exhaustive]
pub struct FunctionReport {
    /// As the dump spells it.
    pub name: String,
    /// The name of a C++ or Rust function in its source.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub demangled: Option<String>,
    /// The file that was compiled, where that is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    /// The file that holds its last listing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dump: Option<String>,
    pub format: String,
    /// The target that the code was taken to be for, where the format has targets.
    pub target: Option<String>,
    pub verdict: Verdict,
    /// Which listings the verdict is about, where the compiler has other stages that it says nothing of.
    pub scope: Option<String>,
    /// The passes between its listings, in the order in which they ran.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[cfg_attr(feature = "typescript", tsify(optional))]
    pub passes: Vec<PassReport>,
    /// The one that decides the verdict comes first.
    pub findings: Vec<Finding>,
    /// What this kind of dump cannot show.
    pub unchecked: Vec<String>,
    /// Assumptions and advice.
    pub notes: Vec<String>,
    /// Whether the command's baseline has the same findings for it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    #[cfg_attr(feature = "typescript", tsify(optional))]
    pub known: bool,
}

/// The verdict on one run of a compiler's pass over one function.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[non_exhaustive]
pub struct PassReport {
    /// As on llc's command line.
    pub name: String,
    pub verdict: PassVerdict,
    /// Whether it is valid only if LLVM's alias analysis is right.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    #[cfg_attr(feature = "typescript", tsify(optional))]
    pub assumes_alias_analysis: bool,
}

/// A function's verdicts, and two more.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, IntoStaticStr)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum PassVerdict {
    Unchanged,
    Valid,
    /// It is not among the passes that regscope sets out to validate, and was not proved.
    NotValidated,
    Inconclusive,
    Invalid,
    /// Its input breaks the compiler's own rules. Or its output does, and it cannot be called invalid.
    Malformed,
}

impl PassVerdict {
    pub fn as_str(self) -> &'static str {
        self.into()
    }

    /// Whether the function is known to be wrong from here on.
    pub fn is_failure(self) -> bool {
        self >= Self::Invalid
    }
}

impl fmt::Display for PassVerdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

#[doc(hidden)]
impl PassReport {
    /// An index into these is one for [`Unit::at_pass`].
    pub fn all(unit: &Unit) -> Vec<Self> {
        let verdict = |outcome| match outcome {
            Outcome::Unchanged => PassVerdict::Unchanged,
            Outcome::NotValidated => PassVerdict::NotValidated,
            Outcome::Judged(Verdict::Valid) => PassVerdict::Valid,
            Outcome::Judged(Verdict::Invalid) => PassVerdict::Invalid,
            Outcome::Judged(Verdict::Malformed) => PassVerdict::Malformed,
            Outcome::Judged(_) => PassVerdict::Inconclusive,
        };
        let reports = unit.passes().iter().map(|pass| Self {
            name: pass.pair.attribution.pass.clone(),
            verdict: verdict(pass.outcome),
            assumes_alias_analysis: pass.assumes_alias_analysis,
        });
        reports.collect()
    }
}

/// A rule that is broken, or something that is not understood.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[non_exhaustive]
pub struct Finding {
    pub rule: String,
    pub message: String,
    /// The pass in whose listings it is found.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pass: Option<String>,
    /// Where the rule breaks.
    #[serde(flatten)]
    pub place: Place,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub help: Option<String>,
    /// For a fault, the instruction that is most likely the mistake. For a missing move, the one beside the gap.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub culprit: Option<Place>,
    /// What is wrong with the culprit, where one change there makes the function valid.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mistake: Option<String>,
    /// For a fault in value flow, the write that does the harm.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub harm: Option<Place>,
    /// For a fault in value flow, the nearest read that suffers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub read: Option<Place>,
    /// What that read gets, taking all paths together: `uninitialised`, `varies by path`, `another value`,
    /// `broken pair` or `junk`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub found: Option<String>,
    /// The blocks from the finding's place to the read.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[cfg_attr(feature = "typescript", tsify(optional))]
    pub path: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[cfg_attr(feature = "typescript", tsify(optional))]
    pub story: Vec<StoryLine>,
    /// The nearest of the other reads that suffer.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[cfg_attr(feature = "typescript", tsify(optional))]
    pub other_reads: Vec<Place>,
    /// The usual mistake that the story shows, if it shows one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<Cause>,
    /// Whether it stems from the same mistake as the finding before it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    #[cfg_attr(feature = "typescript", tsify(optional))]
    pub same_cause: bool,
}

/// A line of a dump, with the dump's own names for what is on it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[non_exhaustive]
pub struct Place {
    pub file: String,
    pub line: u32,
    pub block: Option<String>,
    /// `None` for the function's entry, and for findings about a whole function.
    pub instruction: Option<String>,
    /// The line itself, or an instruction of GCC's in short.
    pub text: String,
    /// The place in the user's program, as `file:line:column`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
}

/// One of the usual mistakes of allocators.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[non_exhaustive]
pub struct Cause {
    pub name: String,
    pub sentence: String,
}

/// One sentence of a fault's story.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[non_exhaustive]
pub struct StoryLine {
    pub sentence: String,
    /// Whether it tells of the way between two instructions, and not of one.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    #[cfg_attr(feature = "typescript", tsify(optional))]
    pub is_travel: bool,
    #[serde(flatten)]
    pub place: Place,
}

#[doc(hidden)]
impl Report {
    /// `results` are those of [`FunctionReport::check`] on the case's units.
    pub fn collect(case: &Case, results: impl IntoIterator<Item = Result<FunctionReport, InputError>>) -> Self {
        let mut report =
            Self { functions: Vec::new(), errors: case.errors.clone(), passed_over: case.passed_over.clone() };
        for result in results {
            match result {
                Ok(function) => report.functions.push(function),
                Err(error) => report.errors.push(error),
            }
        }
        report
    }
}

impl FunctionReport {
    /// Its name in the source if that is known, and otherwise the dump's.
    pub fn title(&self) -> &str {
        self.demangled.as_deref().unwrap_or(&self.name)
    }
}

#[doc(hidden)]
impl FunctionReport {
    fn named(name: String, format: &str) -> Self {
        Self {
            demangled: symbols::demangle(&name),
            name,
            source: None,
            dump: None,
            format: format.into(),
            target: None,
            verdict: Verdict::Valid,
            scope: None,
            passes: Vec::new(),
            findings: Vec::new(),
            unchecked: Vec::new(),
            notes: Vec::new(),
            known: false,
        }
    }

    /// For a function that has no text, and no finding to point into it.
    pub fn valid(function: Function, format: &str) -> Self {
        let Function { name, target, scope, unchecked, notes, .. } = function;
        Self { target, scope, unchecked, notes, ..Self::named(name, format) }
    }

    pub fn check(unit: &Unit) -> Result<Self, InputError> {
        // Nearly every function passes, and then nothing of it is shown.
        let report = match Self::passing(unit)? {
            Some(report) => report,
            None => Self::with_findings(unit)?,
        };
        let dump = unit.spans.last().map(|span| span.source.name.clone());
        Ok(Self { source: origin::file_of(unit), dump, ..report })
    }

    fn with_findings(unit: &Unit) -> Result<Self, InputError> {
        let passes = PassReport::all(unit);
        let pass = unit.focus().map(|focus| passes[focus].name.clone());
        let function = symbols::with_readable_operands(unit.lower()?);
        let report = diagnose(&function).report;
        Ok(Self {
            target: function.target.clone(),
            verdict: report.verdict,
            scope: report.scope,
            passes,
            findings: report.findings.iter().map(|it| Finding::new(unit, &function, it, pass.clone())).collect(),
            unchecked: report.unchecked,
            notes: report.notes,
            ..Self::named(function.name.clone(), unit.format.name)
        })
    }

    fn passing(unit: &Unit) -> Result<Option<Self>, InputError> {
        let Some(review) = unit.review() else {
            let function = unit.lower_without_text()?;
            let verdict = regscope_core::verdict(&function);
            return Ok(
                (verdict <= Verdict::WellFormed).then(|| Self { verdict, ..Self::valid(function, unit.format.name) })
            );
        };
        Ok(review.is_valid().then(|| Self {
            target: review.target.clone(),
            scope: Some(review.scope.clone()),
            passes: PassReport::all(unit),
            unchecked: review.unchecked.clone(),
            notes: review.notes.clone(),
            ..Self::named(unit.name.clone(), unit.format.name)
        }))
    }
}

/// An instruction that takes several lines of its dump, as the graph shows it.
fn short_form(unit: &Unit, function: &Function, line: Line, site: Option<Site>) -> Option<String> {
    let row = function.inst(site?).filter(|_| unit.has_long_instructions())?;
    let text =
        if row.before_line == Some(line) { row.before.as_ref() } else { row.after.as_ref().or(row.before.as_ref()) };
    Some(format!("{}: {}", row.id, text?))
}

impl Finding {
    /// Where to look first: the culprit, or else where the rule breaks.
    pub fn blamed(&self) -> &Place {
        self.culprit.as_ref().unwrap_or(&self.place)
    }

    fn new(unit: &Unit, function: &Function, finding: &regscope_core::Finding, pass: Option<String>) -> Self {
        let place = |line: Line, site: Option<Site>| Place {
            file: unit.file_name(line).into(),
            line: unit.line_number(line),
            block: site.map(|site| function.block(function.block_of(site)).name.to_string()),
            instruction: site.and_then(|site| function.inst(site)).map(|row| row.id.to_string()),
            text: short_form(unit, function, line, site).unwrap_or_else(|| unit.quote(line)),
            source: site.and_then(|site| origin::of_site(function, site)),
        };
        let at = |site: Site| place(function.line_of(site), Some(site));
        let flow = finding.flow.as_deref();
        let later_blocks = flow.iter().flat_map(|flow| &flow.path).map(|&edge| function.edge(edge).to);
        let first_block = flow.map(|flow| match flow.path.first() {
            Some(&edge) => function.edge(edge).from,
            None => function.block_of(flow.read),
        });
        let beats = flow.iter().flat_map(|flow| &flow.story);
        Self {
            rule: finding.rule.name.to_string(),
            message: finding.message.to_string(),
            pass,
            place: Place { source: origin::of_finding(function, finding), ..place(finding.line, finding.site) },
            help: finding.help.clone(),
            culprit: finding.rule.verdict.is_failure().then(|| Place {
                source: origin::of_culprit(function, finding),
                ..place(finding.guilty_line(function), finding.guilty_site())
            }),
            mistake: finding.culprit().and_then(|culprit| Some(culprit.reason.as_ref()?.to_string())),
            harm: flow.map(|flow| at(flow.harm)),
            read: flow.map(|flow| at(flow.read)),
            found: flow.map(|flow| flow.found.as_str().into()),
            path: first_block
                .into_iter()
                .chain(later_blocks)
                .map(|block| function.block(block).name.to_string())
                .collect(),
            story: beats
                .map(|beat| StoryLine {
                    sentence: beat.text.to_string(),
                    is_travel: beat.is_travel,
                    place: place(beat.line(function), Some(beat.site)),
                })
                .collect(),
            other_reads: flow.iter().flat_map(|flow| &flow.other_reads).map(|&site| at(site)).collect(),
            cause: flow
                .and_then(|flow| flow.diagnosis.as_ref())
                .map(|diagnosis| Cause { name: diagnosis.name.into(), sentence: diagnosis.text.to_string() }),
            same_cause: finding.has_same_cause,
        }
    }
}
