//! What `check --json` prints. These types are public through the `regscope` crate: fields may only be added.

use regscope_core::Verdict;
use regscope_core::ir::{Function, Line, Site};
use regscope_explain::analyse;
use regscope_formats::{Case, InputError, Unit};
use serde::Serialize;

/// The verdicts on some files that were read together.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Report {
    pub functions: Vec<FunctionReport>,
    /// Files and functions that could not be read.
    pub errors: Vec<InputError>,
    /// The files in folders that are not dumps.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub passed_over: Vec<String>,
}

/// The verdict on one function.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[non_exhaustive]
pub struct FunctionReport {
    pub name: String,
    pub format: String,
    /// The target that the code was taken to be for, where the format has targets.
    pub target: Option<String>,
    pub verdict: Verdict,
    /// Which listings the verdict is about, where the compiler has other stages that it says nothing of.
    pub scope: Option<String>,
    /// The one that decides the verdict comes first.
    pub findings: Vec<Finding>,
    /// What this kind of dump cannot show.
    pub unchecked: Vec<String>,
    /// Assumptions and advice.
    pub notes: Vec<String>,
}

/// A rule that is broken, or something that is not understood.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[non_exhaustive]
pub struct Finding {
    pub rule: String,
    pub message: String,
    /// Where the rule breaks.
    #[serde(flatten)]
    pub place: Place,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub help: Option<String>,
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
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[cfg_attr(feature = "typescript", tsify(optional))]
    pub path: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[cfg_attr(feature = "typescript", tsify(optional))]
    pub story: Vec<StoryLine>,
    /// The nearest of the other reads that suffer.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[cfg_attr(feature = "typescript", tsify(optional))]
    pub other_reads: Vec<Place>,
    /// The usual mistake that the story shows, if it shows one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<Cause>,
    /// Whether it stems from the same mistake as the finding before it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    #[cfg_attr(feature = "typescript", tsify(optional))]
    pub same_cause: bool,
}

/// A line of a dump, with the dump's own names for what is on it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[non_exhaustive]
pub struct Place {
    pub file: String,
    pub line: u32,
    pub block: Option<String>,
    /// `None` for the function's entry, and for findings about a whole function.
    pub instruction: Option<String>,
    /// The line itself.
    pub text: String,
}

/// One of the usual mistakes of allocators.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[non_exhaustive]
pub struct Cause {
    pub name: String,
    pub sentence: String,
}

/// One sentence of a fault's story.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[non_exhaustive]
pub struct StoryLine {
    pub sentence: String,
    #[serde(skip)]
    #[doc(hidden)]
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

#[doc(hidden)]
impl FunctionReport {
    /// For a function that has no text, and no finding to point into it.
    pub fn valid(function: Function, format: &str) -> Self {
        let Function { name, target, scope, unchecked, notes, .. } = function;
        Self {
            name,
            format: format.into(),
            target,
            verdict: Verdict::Valid,
            scope,
            findings: Vec::new(),
            unchecked,
            notes,
        }
    }

    pub fn check(unit: &Unit) -> Result<Self, InputError> {
        // Nearly every function passes, and then nothing of it is shown.
        let function = unit.lower_without_text()?;
        let verdict = regscope_core::verdict(&function);
        if verdict <= Verdict::WellFormed {
            let Function { name, target, scope, unchecked, notes, .. } = function;
            let format = unit.format.name.into();
            return Ok(Self { name, format, target, verdict, scope, findings: Vec::new(), unchecked, notes });
        }
        let function = unit.lower()?;
        let report = analyse(&function).report;
        Ok(Self {
            name: function.name.clone(),
            format: unit.format.name.into(),
            target: function.target.clone(),
            verdict: report.verdict,
            scope: report.scope,
            findings: report.findings.iter().map(|finding| Finding::new(unit, &function, finding)).collect(),
            unchecked: report.unchecked,
            notes: report.notes,
        })
    }
}

impl Finding {
    fn new(unit: &Unit, function: &Function, finding: &regscope_core::Finding) -> Self {
        let place = |line: Line, site: Option<Site>| Place {
            file: unit.file_name(line).into(),
            line: unit.line_number(line),
            block: site.map(|site| function.block(function.block_of(site)).name.to_string()),
            instruction: site.and_then(|site| function.inst(site)).map(|row| row.id.to_string()),
            text: unit.quote(line),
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
            place: place(finding.line, finding.site),
            help: finding.help.clone(),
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
                    place: at(beat.site),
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
