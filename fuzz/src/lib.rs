//! What each target in `targets/` does with an input. `replay.mjs` calls the same functions in WebAssembly.

use regscope_formats::{Case, Format, print_ra};
use regscope_teach::{Answer, Kind, Lesson, allocate, judge};
use regscope_view::data::{Bookmark, Cursor, Selection};
use regscope_view::{Draft, Viewer, compare, dot, plant, svg};
#[cfg(target_arch = "wasm32")]
use wasm_bindgen::prelude::wasm_bindgen;

/// What the page does with a case once it is read.
fn show(case: &Case, bookmark: &Bookmark) {
    for viewer in case.units.iter().take(2).filter_map(|unit| Viewer::new(unit, bookmark).ok()) {
        viewer.overview();
        viewer.name_step(viewer.resolve(bookmark));
    }
}

/// Whether the bytes pass for a dump of that format.
#[cfg_attr(target_arch = "wasm32", wasm_bindgen)]
pub fn dump(bytes: &[u8], format: &str) -> bool {
    let Ok(source) = regscope_formats::decode("input", bytes) else { return false };
    let is_wanted = Format::detect(&source.text).iter().any(|detected| detected.name == format);
    if is_wanted {
        show(&Case::read(vec![source], &Default::default()), &Bookmark::default());
    }
    is_wanted
}

/// A link on the first line. No change would get past its checksum, so any further lines are packed and added to it.
#[cfg_attr(target_arch = "wasm32", wasm_bindgen)]
pub fn link(text: &str) {
    use regscope_view::link::{compress, read_case};
    let address =
        text.split_once('\n').map_or(text.into(), |(start, held)| [start, &compress(held.as_bytes())].concat());
    let (case, bookmark) = read_case([regscope_formats::decode("input", address.as_bytes())], &Default::default());
    show(&case, &bookmark.unwrap_or_default());
}

/// A lesson, which may come in a stranger's link, with its own solutions for answers.
#[cfg_attr(target_arch = "wasm32", wasm_bindgen)]
pub fn lesson(text: &str) {
    let Ok(lesson) = Lesson::parse("input", text) else { return };
    regscope_teach::check("input", &lesson, &|_| None);
    for figure in lesson.figures {
        let Some(exercise) = &figure.exercise else { continue };
        let solution = exercise.solution.clone().unwrap_or_default();
        match exercise.kind {
            Kind::Playground => drop(allocate(&figure.text, 2 + text.len() % 6)),
            Kind::Predict { .. } => drop(judge(&exercise.kind, &figure.draft(), &Answer::Equations(solution))),
            _ => {
                drop(judge(&exercise.kind, &figure.draft(), &Answer::Function(Draft::of_ra("answer", solution).into())))
            }
        }
    }
}

/// All that the page's buttons ask of one function, in any format. Says whether there was one.
#[cfg_attr(target_arch = "wasm32", wasm_bindgen)]
pub fn buttons(bytes: &[u8]) -> bool {
    let case =
        Case::read(vec![regscope_formats::decode_plain("input", bytes).expect("it is small")], &Default::default());
    let Some(unit) = case.units.get(bytes.len() % case.units.len().max(1)) else { return false };
    let Ok(mut viewer) = Viewer::new(unit, &Bookmark::default()) else { return false };
    let overview = viewer.overview();
    let finding = bytes.len() % overview.findings.len().max(1);
    let place = overview.findings.get(finding).and_then(|finding| finding.place.as_ref()?.pick.clone());
    let mut cursor = Cursor {
        step: bytes.len() % overview.timeline.step_count.max(1),
        selection: place.or(Some(overview.first)),
        finding,
        window: overview.bounds,
        is_legible: true,
        chart: None,
    };
    let sets = viewer.frame(&cursor).selected.into_iter().flat_map(|selected| selected.sets);
    let equation =
        sets.flat_map(|(_, chips)| chips).map(|chip| chip.pick).find(|pick| matches!(pick, Selection::Equation(..)));
    (cursor.selection, cursor.chart) = (equation, Some(0..100));
    viewer.frame(&cursor);
    viewer.search("0");
    viewer.accuse("0", None);
    viewer.run(finding);
    viewer.repairs(finding);
    // This reduces the case too.
    viewer.markdown(finding, Some(""));
    svg::render(&mut viewer, 0);
    _ = dot::render(viewer.function());
    if let Ok(converted) = Draft::of_ra("converted", print_ra(viewer.function())).read() {
        _ = compare([unit, &converted]);
    }
    plant(unit, bytes.len() as u64);
    true
}
