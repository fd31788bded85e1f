//! One function's own lines of a dump: what a link holds, and what the Source pane edits.

use crate::data::{Operand, SourceLine};
use itertools::Itertools;
use regscope_core::ir::Line;
use regscope_formats::{Case, Excerpt, InputError, Options, Source, Surroundings, Unit};
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// Links and browser storage hold it as JSON, so fields may only be added, as optional ones.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Draft {
    pub format: Option<String>,
    pub target: Option<String>,
    pub files: Vec<Excerpt>,
    #[serde(default, skip_serializing_if = "Surroundings::is_empty")]
    pub surroundings: Surroundings,
}

impl SourceLine {
    pub(crate) fn of(unit: &Unit, line: Line) -> Self {
        let earlier = unit.spans.iter().map(|part| part.first_line.file).filter(|&file| file < line.file);
        Self { file: earlier.unique().count(), number: line.number }
    }
}

impl Draft {
    pub fn of(unit: &Unit) -> Self {
        let Options { format, target } = unit.options();
        Self { format, target, files: unit.excerpts(), surroundings: Surroundings::of(unit) }
    }

    pub fn of_ra(name: &str, text: String) -> Self {
        Self {
            format: Some("ra".into()),
            target: None,
            files: vec![Excerpt { name: format!("{name}.ra"), runs: vec![(1, text)], is_unended: false }],
            surroundings: Surroundings::default(),
        }
    }

    pub(crate) fn sources(&self) -> Result<(Vec<Source>, Options), InputError> {
        let sources = self.files.iter().map(Excerpt::restore).try_collect()?;
        Ok((sources, Options { format: self.format.clone(), target: self.target.clone() }))
    }

    pub fn read(&self) -> Result<Unit, InputError> {
        let (sources, options) = self.sources()?;
        let Case { units, errors, .. } = Case::read(sources, &options);
        match (errors.into_iter().next(), units.into_iter().exactly_one()) {
            (Some(error), _) => Err(error),
            (None, Ok(mut unit)) => {
                self.surroundings.restore(&mut unit);
                Ok(unit)
            }
            (None, Err(units)) => {
                Err(InputError::new(format!("the text must hold one function, and holds {}", units.count())))
            }
        }
    }

    /// Later runs of the file move down if they must.
    pub fn set_run(&mut self, file: usize, run: usize, text: String) {
        let runs = &mut self.files[file].runs;
        if runs[run].1 != text {
            self.surroundings.forget_damage();
        }
        runs[run].1 = text;
        let mut next = 1;
        for (first, text) in runs {
            *first = next.max(*first);
            next = *first + text.lines().count() as u32;
        }
    }

    /// The run that has a line, and the line's bytes there with its line end.
    fn locate(&self, line: SourceLine) -> Option<(usize, Range<usize>)> {
        let runs = &self.files.get(line.file)?.runs;
        let index = runs.iter().rposition(|&(first, _)| first <= line.number)?;
        let mut lines = runs[index].1.split_inclusive('\n');
        let start = lines.by_ref().take((line.number - runs[index].0) as usize).map(str::len).sum();
        Some((index, start..start + lines.next()?.len()))
    }

    /// With its line end.
    pub fn line(&self, line: SourceLine) -> Option<&str> {
        self.locate(line).map(|(run, bytes)| &self.files[line.file].runs[run].1[bytes])
    }

    /// Puts any number of whole lines in the place of one.
    pub(crate) fn replace_line(&mut self, line: SourceLine, text: &str) {
        if let Some((run, bytes)) = self.locate(line) {
            let mut whole = std::mem::take(&mut self.files[line.file].runs[run].1);
            whole.replace_range(bytes, text);
            self.set_run(line.file, run, whole);
        }
    }

    pub fn relocate(&mut self, operand: &Operand, location: &str) {
        let split = self.line(operand.line).and_then(|text| text.split_at_checked(operand.start));
        if let Some(text) =
            split.and_then(|(head, rest)| Some([head, location, rest.strip_prefix(&operand.name)?].concat()))
        {
            self.replace_line(operand.line, &text);
        }
    }
}
