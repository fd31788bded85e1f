//! What a function's own lines do not show, and a link must keep to give the same verdict.

use crate::Unit;
use crate::gcc::Callees;
use itertools::Itertools;
use regscope_core::ir::Line;
use regscope_llvm::{Attribution, Damage};
use serde::{Deserialize, Serialize};

/// Links hold it as JSON, so fields may only be added.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Surroundings {
    #[serde(skip_serializing_if = "Option::is_none")]
    cut: Option<Sign>,
    #[serde(skip_serializing_if = "Option::is_none")]
    mixed: Option<Sign>,
    /// What the other functions suggest about a part that is missing.
    #[serde(skip_serializing_if = "Option::is_none")]
    missing: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    uncovered_target: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    width_unknown: bool,
    /// What ran between its two listings.
    #[serde(skip_serializing_if = "Option::is_none")]
    between: Option<Box<Attribution>>,
    #[serde(skip_serializing_if = "Callees::is_empty")]
    callees: Callees,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Sign {
    /// Among the function's files.
    file: usize,
    line: u32,
    message: String,
}

fn files(unit: &Unit) -> Vec<u32> {
    unit.spans.iter().map(|span| span.first_line.file).sorted().dedup().collect()
}

impl Surroundings {
    pub fn of(unit: &Unit) -> Self {
        if let Some((_, pair)) = unit.deciding_pair() {
            return Self::of(&pair);
        }
        let sign = |line: &Line, message: &String| {
            let file = files(unit).iter().position(|&file| file == line.file).unwrap_or(0);
            Some(Sign { file, line: line.number, message: message.clone() })
        };
        let (cut, mixed) = match &unit.context.damage {
            Some(Damage::Cut { line, message }) => (sign(line, message), None),
            Some(Damage::Mixed { line, message }) => (None, sign(line, message)),
            None => (None, None),
        };
        Self {
            cut,
            mixed,
            missing: unit.hint.clone(),
            uncovered_target: unit.context.uncovered_target.clone().filter(|_| unit.target.is_none()),
            width_unknown: unit.context.is_width_unknown,
            between: unit.context.attribution.clone().map(Box::new),
            callees: unit.callees.clone(),
        }
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Tells it to the function, read again from its own lines.
    pub fn restore(&self, unit: &mut Unit) {
        let files = files(unit);
        let line = |sign: &Sign| Line { file: *files.get(sign.file).unwrap_or(&files[0]), number: sign.line };
        if let Some(sign) = &self.cut {
            unit.context.damage = Some(Damage::Cut { line: line(sign), message: sign.message.clone() });
        } else if let Some(sign) = self.mixed.as_ref().filter(|_| unit.context.damage.is_none()) {
            unit.context.damage = Some(Damage::Mixed { line: line(sign), message: sign.message.clone() });
        }
        if self.missing.is_some() {
            unit.hint.clone_from(&self.missing);
        }
        if self.uncovered_target.is_some() {
            (unit.target, unit.context.is_width_unknown) = (None, false);
            unit.context.uncovered_target.clone_from(&self.uncovered_target);
        }
        unit.context.is_width_unknown |= self.width_unknown;
        unit.callees.clone_from(&self.callees);
        if let Some(between) = &self.between {
            unit.context.attribution = Some(Attribution::clone(between));
        }
    }

    /// For text that the user has changed, which is no longer what was cut or mixed.
    pub fn forget_damage(&mut self) {
        (self.cut, self.mixed, self.missing) = (None, None, None);
    }

    /// For a target that the user has chosen.
    pub fn forget_target(&mut self) {
        (self.uncovered_target, self.width_unknown) = (None, false);
    }

    /// A message that names another file starts with its path.
    pub fn drop_folders(&mut self) {
        for message in self.cut.iter_mut().map(|sign| &mut sign.message).chain(&mut self.missing) {
            let path_end = [" is cut off: ", " lists another function"].iter().find_map(|words| message.find(words));
            if let Some(slash) = path_end.and_then(|end| message[..end].rfind(['/', '\\'])) {
                message.drain(..=slash);
            }
        }
    }
}
