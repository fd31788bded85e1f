//! A function whose dump spans several of its compiler's passes. So far only LLVM's do.

use crate::{Unit, llvm};
use itertools::Itertools;
use regscope_llvm::{Attribution, Damage, Extent, PassPair, PassResult, Review, is_same_pass};
use std::sync::OnceLock;

impl Unit {
    /// The verdicts on all of its passes. The first call works them out.
    pub fn review(&self) -> Option<&Review> {
        if self.format.name != llvm::FORMAT.name {
            return None;
        }
        self.review.get_or_init(|| llvm::job(self).review()).as_ref()
    }

    /// In the order in which they ran.
    pub fn passes(&self) -> &[PassResult] {
        self.review().map_or(&[], |review| &review.passes)
    }

    /// The index of the pass that [`Self::lower`] gives: the first that is wrong, else the first that is inconclusive,
    /// else the allocator, else the last that is proved.
    pub fn focus(&self) -> Option<usize> {
        self.review()?.focus
    }

    /// The function with only the two listings around one of its [passes](Self::passes).
    pub fn at_pass(&self, index: usize) -> Option<Self> {
        Some(self.at_pair(&self.passes().get(index)?.pair))
    }

    fn at_pair(&self, pass: &PassPair) -> Self {
        let is_told_by_headings = pass.is_allocation && pass.attribution.extent != Extent::Allocation;
        let lines_of_ir = self.spans.iter().filter(|span| !regscope_llvm::is_listing(span));
        let mut context = self.context.clone();
        context.attribution = Some(pass.attribution.clone()).filter(|_| !is_told_by_headings);
        // A cut lies past the last pass that is judged.
        context.damage.take_if(|damage| matches!(damage, Damage::Cut { .. }));
        let spans = lines_of_ir.chain(&pass.listings).cloned().collect();
        Self { target: self.target.clone(), context, ..Self::new(&self.name, self.format, spans) }
    }

    fn pairs(&self) -> Vec<PassPair> {
        if self.format.name == llvm::FORMAT.name { llvm::job(self).pairs() } else { Vec::new() }
    }

    /// Those that [`Self::at_named_pass`] takes.
    pub fn pass_names(&self) -> impl Iterator<Item = String> {
        self.pairs().into_iter().map(|pair| pair.attribution.pass)
    }

    /// As [`Self::at_pass`], by the words of `--pass`: a name, and after a comma which of that pass's runs is meant, from 1. Without
    /// a number it is the run that most needs a look. Two MIR files are taken to be from around the pass.
    pub fn at_named_pass(&self, wanted: &str) -> Option<Self> {
        let (name, number) = match wanted.rsplit_once(',').map(|(name, number)| (name, number.parse::<usize>())) {
            Some((name, Ok(number))) => (name, Some(number)),
            _ => (wanted, None),
        };
        if self.format.name == llvm::FORMAT.name && llvm::job(self).takes_any_pass(name) {
            let mut unit = Self { review: OnceLock::new(), ..self.clone() };
            unit.context.attribution = Some(Attribution::new(name, Extent::Alone));
            return Some(unit);
        }
        let pairs = self.pairs();
        let runs = pairs.iter().positions(|pair| is_same_pass(&pair.attribution.pass, name)).collect_vec();
        let urgency = |&&index: &&usize| self.passes().get(index).map(|pass| pass.outcome.urgency());
        let index = match (number, &runs[..]) {
            (Some(number), _) => runs.get(number.checked_sub(1)?)?,
            (None, [only]) => only,
            (None, _) => runs.iter().rev().max_by_key(urgency)?,
        };
        Some(self.at_pair(&pairs[*index]))
    }

    /// Where it has more listings than the verdict needs.
    pub(crate) fn deciding_pair(&self) -> Option<(&Review, Self)> {
        if self.history.is_empty() || llvm::job(self).is_one_pair() {
            return None;
        }
        let review = self.review()?;
        Some((review, self.at_pass(review.focus?)?))
    }
}
