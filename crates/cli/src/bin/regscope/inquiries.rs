//! The commands that look into one function: what the page's side pane does.

use crate::Finished;
use crate::arguments::Input;
use crate::commands::with_one_function;
use crate::stats::{self, Stats};
use crate::terminal::{self, inert};
use itertools::Itertools;
use regscope::InputError;
use regscope_formats::Unit;
use regscope_view::choice::narrow_to_pass;
use regscope_view::data::{Bookmark, Cursor, Density, Piece, Rect, plain_text};
use regscope_view::symbols::readable;
use regscope_view::{Viewer, link};
use std::path::{Path, PathBuf};

fn viewer(unit: &Unit) -> Result<Viewer, InputError> {
    Viewer::new(unit, &Bookmark { density: Some(Density::None), ..Bookmark::default() })
}

fn lines(lines: impl IntoIterator<Item = String>) -> Result<String, InputError> {
    Ok(lines.into_iter().map(|line| inert(line.trim_end()) + "\n").collect())
}

pub fn reduce(input: &Input, output: Option<&Path>) -> Finished {
    with_one_function(input, output, |unit| viewer(unit)?.reduce(0))
}

pub fn report(input: &Input, base: &str) -> Finished {
    with_one_function(input, None, |unit| {
        Ok(viewer(unit)?.markdown(0, Some(&link::url(base, unit, &Bookmark::default()))))
    })
}

pub fn repair(input: &Input) -> Finished {
    with_one_function(input, None, |unit| {
        let viewer = viewer(unit)?;
        let (verdict, repairs) = (viewer.overview().verdict, viewer.repairs(0));
        let outcome = match repairs.is_empty() {
            true if verdict.is_failure() => ", and no small change was found that makes it valid",
            true => "",
            false => ", and each of these makes it valid",
        };
        let mut text = vec![format!("{} is {verdict}{outcome}.", readable(&unit.name))];
        for repair in repairs {
            text.extend([
                String::new(),
                plain_text(&repair.text) + if repair.is_converted { " In its .ra text:" } else { "" },
            ]);
            let signed = repair.lines.into_iter().flat_map(|(old, new)| [('-', old), ('+', new)]);
            text.extend(signed.filter(|(_, line)| !line.is_empty()).map(|(sign, line)| format!("  {sign} {line}")));
        }
        lines(text)
    })
}

pub fn explain(input: &Input, about: &str) -> Finished {
    with_one_function(input, None, |unit| {
        let mut viewer = viewer(unit)?;
        let cursor = Cursor {
            step: usize::MAX,
            selection: viewer.find(about),
            finding: 0,
            window: Rect::default(),
            is_legible: false,
            chart: None,
        };
        if let Some(selected) = viewer.frame(&cursor).selected {
            viewer.check_holdings()?;
            let holdings = selected.holdings.iter().flat_map(|holding| {
                let paths = holding.paths.iter().map(|path| format!("    {}", plain_text(path)));
                [format!("  {}: {}", holding.location, plain_text(&holding.content))].into_iter().chain(paths)
            });
            return lines([format!("{}. Just before it:", selected.title)].into_iter().chain(holdings));
        }
        let unknown = || {
            InputError::new(format!("{} has no instruction, block or equation `{about}`", readable(&unit.name)))
                .with_help("`regscope equations` lists them")
        };
        let why = about.split_once('=').map(|(value, location)| viewer.why(value.trim(), location.trim()));
        let why = why.filter(|why| !why.changes.is_empty()).ok_or_else(unknown)?;
        let reads = why.reads.iter().map(|read| format!("  {}", plain_text(read)));
        lines(
            [format!("{about} first appears at step {}. It is needed because:", why.changes[0] + 1)]
                .into_iter()
                .chain(reads),
        )
    })
}

pub fn compare(input: &Input, files: Vec<PathBuf>) -> Finished {
    let others = Input { files, format: input.format.clone(), target: input.target.clone(), ..Input::default() };
    // Standard input can be read only once.
    let are_files = [input, &others].iter().flat_map(|side| &side.files).all(|path| path.is_file() || path.is_dir());
    if input.function.is_none() && input.pass.is_none() && are_files {
        let several = |side| Some(Stats::of(side, false)).filter(Stats::has_several);
        if let Some(old) = several(input)
            && let Some(new) = several(&others)
        {
            return stats::compare(&old, &new);
        }
    }
    with_one_function(input, None, |unit| {
        let mut others = others.case(others.load());
        narrow_to_pass(&mut others, input.pass.as_deref());
        if let Some(notice) = others.notice() {
            terminal::note(&notice);
        }
        let baseline = regscope_view::baseline(unit, &others.units);
        let comparison = regscope_view::compare([
            unit,
            baseline.map_err(|missing| others.errors.first().cloned().unwrap_or(missing))?,
        ])?;
        let mut text =
            vec![format!("- {}", comparison.titles[0]), format!("+ {}", comparison.titles[1]), comparison.summary];
        text.extend(comparison.warnings);
        for (index, row) in comparison.rows.iter().enumerate() {
            text.extend((index == 0 || row.skipped > 0).then(String::new));
            let line = |sign: char, side: &[Piece]| {
                let is_guilty =
                    if sign == ' ' { row.is_guilty.contains(&true) } else { row.is_guilty[usize::from(sign == '+')] };
                let mark = if is_guilty { "  ← the culprit" } else { "" };
                format!("{sign} {:12} {:48} {}{mark}", row.label, plain_text(side), row.original)
            };
            match row.differs {
                true => text.extend(
                    ['-', '+']
                        .into_iter()
                        .zip(&row.sides)
                        .filter(|(_, side)| !side.is_empty() || row.sides.iter().all(Vec::is_empty))
                        .map(|(sign, side)| line(sign, side)),
                ),
                false => text.push(line(' ', &row.sides[0])),
            }
        }
        lines(text.into_iter().dedup())
    })
}
