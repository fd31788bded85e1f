//! A function's passes as the page lists them, and which of them is on show.

use crate::report::{PassReport, PassVerdict};
use regscope_core::Verdict;
use regscope_formats::Unit;
use serde::{Deserialize, Serialize};

/// It has no passes unless the function has several.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Pipeline {
    pub passes: Vec<ListedPass>,
    /// `None` where the function is on show as a whole.
    pub current: Option<usize>,
    /// The pass whose verdict is the function's. With none, that comes from elsewhere: the log is cut off, say.
    pub focus: Option<usize>,
    allocator: Option<usize>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ListedPass {
    /// As `--pass` takes it: the second run of a pass is `NAME,2`.
    pub label: String,
    pub verdict: PassVerdict,
    pub assumes_alias_analysis: bool,
}

impl Pipeline {
    /// At the pass with this label, or else at the one that decides the verdict.
    pub fn new(unit: &Unit, wanted: Option<&str>) -> Self {
        let reports = PassReport::all(unit);
        if reports.len() < 2 {
            return Self::default();
        }
        let listed = |(index, report): (usize, &PassReport)| {
            let run = reports[..=index].iter().filter(|earlier| earlier.name == report.name).count();
            let label = if run == 1 { report.name.clone() } else { format!("{},{run}", report.name) };
            ListedPass { label, verdict: report.verdict, assumes_alias_analysis: report.assumes_alias_analysis }
        };
        let passes: Vec<_> = reports.iter().enumerate().map(listed).collect();
        let current = passes.iter().position(|pass| Some(&*pass.label) == wanted).or(unit.focus());
        let allocator = unit.passes().iter().position(|pass| pass.pair.is_allocation);
        Self { passes, current, focus: unit.focus(), allocator }
    }

    pub fn current(&self) -> Option<&ListedPass> {
        self.passes.get(self.current?)
    }

    pub fn label(&self) -> Option<String> {
        self.current().map(|pass| pass.label.clone())
    }

    /// What tells the stored edits of this pass from the others'. The allocator's go by the function alone.
    pub fn storage_suffix(&self) -> String {
        let label = self.label().filter(|_| self.current != self.allocator.or(self.focus));
        label.map_or(String::new(), |label| format!(" {label}"))
    }

    /// The nearest pass that changed the code.
    pub fn neighbour(&self, from: Option<usize>, is_later: bool) -> Option<usize> {
        let mut changed = (0..self.passes.len()).filter(|&index| self.passes[index].verdict != PassVerdict::Unchanged);
        let from = from.unwrap_or(self.passes.len());
        if is_later { changed.find(|&index| index > from) } else { changed.rfind(|&index| index < from) }
    }

    /// Gives a pass the verdict on its edited listings.
    pub fn amend(&mut self, index: usize, verdict: Verdict) {
        let pass = &mut self.passes[index];
        pass.verdict = match (verdict, pass.verdict) {
            (Verdict::Valid | Verdict::WellFormed, _) => PassVerdict::Valid,
            (Verdict::Invalid, _) => PassVerdict::Invalid,
            (Verdict::Malformed, _) => PassVerdict::Malformed,
            (_, PassVerdict::NotValidated) => PassVerdict::NotValidated,
            _ => PassVerdict::Inconclusive,
        };
    }

    /// The function's verdict, if its passes decide that.
    pub fn verdict(&self) -> Option<Verdict> {
        let verdicts = || self.passes.iter().map(|pass| pass.verdict);
        let has = |wanted| verdicts().any(|verdict| verdict == wanted);
        match verdicts().find(|verdict| verdict.is_failure()) {
            Some(PassVerdict::Malformed) => Some(Verdict::Malformed),
            Some(_) => Some(Verdict::Invalid),
            None if self.focus.is_none() => None,
            None if has(PassVerdict::Inconclusive) => Some(Verdict::Inconclusive),
            None if has(PassVerdict::NotValidated) && !has(PassVerdict::Valid) => Some(Verdict::Inconclusive),
            None => Some(Verdict::Valid),
        }
    }
}
