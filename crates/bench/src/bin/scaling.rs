//! Times each stage on each shape at two sizes. Given a path, it writes the function that the page is timed on.

use peak_alloc::PeakAlloc;
use regscope_bench::fastest;
use regscope_bench::shapes::SHAPES;
use regscope_core::Verdict;
use regscope_core::solve::Trace;
use regscope_explain::{self as explain, analyse};
use regscope_formats::Case;
use regscope_view::Viewer;
use regscope_view::data::{Bookmark, Density};
use std::time::Duration;

#[global_allocator]
static ALLOCATOR: PeakAlloc = PeakAlloc;

const STAGES: [&str; 3] = ["check", "trace", "layout"];
/// Of three blocks each.
const DIAMONDS_IN_PAGE: usize = 3333;

fn measure<T>(mut work: impl FnMut() -> T) -> (Duration, usize) {
    let before = ALLOCATOR.current_usage();
    ALLOCATOR.reset_peak_usage();
    (fastest(&mut work), ALLOCATOR.peak_usage() - before)
}

/// Checking starts from text. A trace is solved, indexed and opened at its middle step. A layout includes both.
fn stages(text: &str) -> [(Duration, usize); 3] {
    let read = || {
        Case::read(vec![regscope_formats::decode("shape", text.as_bytes()).expect("it is text")], &Default::default())
    };
    let unit = read().units.remove(0);
    let function = unit.lower().expect("the shape is readable");
    let check = || {
        assert_eq!(regscope::FunctionReport::check(&read().units[0]).map(|report| report.verdict), Ok(Verdict::Valid))
    };
    let trace = || {
        let mut solution = analyse(&function).solution;
        let trace = Trace::new(&function, &solution);
        explain::account(&function, &mut solution, &trace, trace.step(trace.step_count() / 2))
    };
    let bookmark = Bookmark { density: Some(Density::Changes), ..Bookmark::default() };
    [measure(check), measure(trace), measure(|| Viewer::new(&unit, &bookmark).map(|viewer| viewer.overview()))]
}

fn main() -> std::io::Result<()> {
    if let Some(path) = std::env::args_os().nth(1) {
        return std::fs::write(path, SHAPES[0].text(DIAMONDS_IN_PAGE));
    }
    println!("| Shape, from n to 10n | {} |\n|---|---|---|---|", STAGES.join(" | "));
    for shape in SHAPES {
        let [small, large] = [shape.size, 10 * shape.size].map(|size| stages(&shape.text(size)));
        let cells = small.iter().zip(large).map(|(small, (time, bytes))| {
            format!(
                "{time:.0?}, {:.1}×; {:.1} MB, {:.1}×",
                time.div_duration_f64(small.0),
                bytes as f64 / 1e6,
                bytes as f64 / small.1 as f64
            )
        });
        println!("| {}, n = {} | {} |", shape.name, shape.size, cells.collect::<Vec<_>>().join(" | "));
    }
    Ok(())
}
