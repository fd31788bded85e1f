//! Stepping, layout and pictures.

use crate::support::{case_of, files_in, read};
use regscope_view::data::{Bookmark, Cursor, Density, EdgeStyle, Frame, Mark, Rect};
use regscope_view::layout::{GraphEdge, Layout, Plan};
use regscope_view::listing::FunctionListing;
use regscope_view::{Viewer, dot, svg};
use std::collections::{BTreeMap, BTreeSet};

fn frame(viewer: &mut Viewer, step: usize) -> Frame {
    let window = viewer.layout().bounds;
    viewer.frame(&Cursor { step, selection: None, finding: 0, window, is_legible: true, chart: None })
}

fn every_case() -> impl Iterator<Item = Viewer> {
    let paths = files_in("tests/cases").into_iter().chain(files_in("web/examples"));
    paths.flat_map(|path| case_of(&[&read(path)]).units).map(|unit| {
        Viewer::new(&unit, &regscope_view::data::Bookmark { density: Some(Density::All), ..Default::default() })
            .unwrap()
    })
}

#[test]
fn stepping_only_adds_equations_moves_nothing_and_ends_at_the_fixed_point() {
    for mut viewer in every_case().filter(|viewer| (1..400).contains(&viewer.overview().timeline.step_count)) {
        let mut placed = BTreeMap::new();
        for step in 0..viewer.overview().timeline.step_count {
            let frame = frame(&mut viewer, step);
            let chips = frame.blocks.iter().flat_map(|block| {
                block.strips.iter().flat_map(|strip| {
                    strip.chips.iter().map(|chip| {
                        ((block.index, strip.boundary, chip.rect.x as i32, chip.rect.y as i32), chip.text.clone())
                    })
                })
            });
            let now: BTreeMap<_, _> = chips.collect();
            assert!(
                placed.iter().all(|(place, text)| now.get(place) == Some(text)),
                "{} at step {step}",
                viewer.function().name
            );
            placed = now;
            let bookmark = Bookmark { step: Some(frame.step.unwrap().name), ..Bookmark::default() };
            assert_eq!(viewer.resolve(&bookmark), step);
        }
        let listing = FunctionListing::new(viewer.function(), false);
        let sets = listing
            .instructions
            .iter()
            .map(|instruction| &instruction.equations)
            .chain(listing.blocks.iter().map(|block| &block.end));
        let (shown, listed): (BTreeSet<_>, BTreeSet<_>) =
            (placed.into_values().collect(), sets.flatten().map(ToString::to_string).collect());
        assert!(shown.is_subset(&listed), "{}", viewer.function().name);
        // Only a part of a value is left out, where the whole is there.
        let is_whole = |equation: &&String| {
            let mut spaces = viewer.function().spaces.iter();
            spaces.any(|(_, space)| equation.split_once('=').is_some_and(|(value, _)| space.name == value))
        };
        assert_eq!(listed.difference(&shown).find(is_whole), None, "{}", viewer.function().name);
    }
}

#[test]
fn a_fault_on_a_back_edge_is_met_in_the_second_iteration() {
    let mut viewer =
        Viewer::new(&case_of(&[&read("web/examples/three-loops.ra")]).units[0], &Default::default()).unwrap();
    let timeline = viewer.overview().timeline;
    let visits: Vec<_> = timeline.visits.iter().map(|visit| (visit.iteration, visit.block.as_str())).collect();
    assert_eq!(visits[..5], [(1, "done"), (1, "body"), (1, "head"), (1, "entry"), (2, "body")]);

    let step = frame(&mut viewer, timeline.faults[0]).step.unwrap();
    let sentence: String = step.sentence.iter().map(|piece| piece.text.as_str()).collect();
    assert!(sentence.contains("step=r1 cannot hold, because one is written to r1"), "{sentence}");
    let changes: Vec<_> = step.changes.iter().map(|chip| (chip.mark, chip.text.as_str())).collect();
    assert_eq!(changes, [(Mark::Broken, "step=r1"), (Mark::Removed, "one=r1")]);
    assert_eq!((step.worklist.len(), step.reason.as_deref()), (1, Some("the equations of head grew")));
}

pub fn assert_legible(layout: &Layout) {
    let inner: Vec<_> = layout.blocks.iter().map(|block| block.grown(-0.5)).collect();
    for (index, block) in inner.iter().enumerate().skip(1) {
        assert!(block.y > inner[0].bottom(), "the entry is on top");
        assert!(inner[..index].iter().all(|other| !other.intersects(*block)), "blocks overlap");
    }
    for segment in layout.routes.iter().flatten().flat_map(|route| route.points.windows(2)) {
        let [from, to] = [segment[0], segment[1]].map(|(x, y)| Rect { x, y, ..Rect::default() });
        assert!(from.x == to.x || from.y == to.y, "an edge runs askew");
        assert!(inner.iter().all(|block| !block.intersects(from.union(to))), "an edge runs through a block");
    }
}

#[test]
fn random_graphs_are_legible() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..150 {
        let (count, reach) = (random.usize(1..150), random.usize(2..60));
        let mut edges = Vec::new();
        for from in
            (0..count).flat_map(|from| std::iter::repeat_n(from, if from % 37 == 3 { 30 } else { 1 + from % 2 }))
        {
            let to = if random.u8(..8) == 0 {
                random.usize(..=from)
            } else {
                (from + random.usize(1..reach)).min(count - 1)
            };
            edges.push(GraphEdge {
                from,
                to,
                style: random.choice([EdgeStyle::Branch, EdgeStyle::Branch, EdgeStyle::Exception]).unwrap(),
            });
        }
        let sizes: Vec<_> = (0..count).map(|_| (random.u32(200..800) as f32, random.u32(40..600) as f32)).collect();
        let plan = Plan::new(&(0..count).collect::<Vec<_>>(), &edges);
        let layout = plan.lay_out(&sizes);
        assert_legible(&layout);
        for (index, (edge, route)) in edges.iter().zip(&layout.routes).enumerate() {
            assert_eq!(route.is_none(), plan.is_stub(index));
            let ends = route.as_ref().map(|route| (route.points[0].1, route.points.last().unwrap().1));
            assert!(ends.is_none_or(|ends| ends == (layout.blocks[edge.from].bottom(), layout.blocks[edge.to].y)));
        }
    }
}

#[test]
fn an_edge_too_long_to_draw_is_a_labelled_stub() {
    let chain: String = (0..120).map(|block| format!("b{block}:\n    jump -> b{}\n", block + 1)).collect();
    let text = format!("function f()\nentry:\n    branch -> b0, b120\n{chain}b120:\n    return\n");
    let frame = frame(&mut Viewer::new(&case_of(&[&text]).units[0], &Default::default()).unwrap(), 0);
    assert_eq!((frame.edges.len(), frame.blocks[0].stubs[0].text.as_str()), (121, "↓ b120"));
}

#[test]
fn names_stay_text_in_pictures() {
    let text = "registers int r0\nfunction \"</title><script>&\"(\"<b>\"@r0)\n\"]]>\\\\N\":\n    return \"<b>\"@r0\n";
    let mut viewer = Viewer::new(&case_of(&[text]).units[0], &Default::default()).unwrap();
    let svg = svg::render(&mut viewer, 0);
    let picture = roxmltree::Document::parse(&svg).unwrap();
    assert!(picture.descendants().all(|node| !["script", "b"].contains(&node.tag_name().name())));
    assert!(picture.descendants().any(|node| node.text() == Some("<b>=r0")));
    let dot = dot::render(viewer.function()).unwrap();
    assert!(dot.contains("&lt;b&gt;=r0") && !dot.contains("<b>") && !dot.contains("<script>"));
}
