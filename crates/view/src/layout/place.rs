//! Horizontal positions, from layout-rs.
//!
//! It is given ranks, their order and only edges between neighbouring ranks. That bypasses its reachability test,
//! which walks every path, and its dummy nodes, of which a long edge costs one per rank.

use super::Plan;
use itertools::Itertools;
use layout::core::base::Orientation;
use layout::core::geometry::{Point, Position};
use layout::core::style::StyleAttr;
use layout::std_shapes::shapes::{Element, ShapeKind};
use layout::topo::layout::VisualGraph;
use layout::topo::placer::Placer;
use rustc_hash::FxHashMap;

const MAX_NODES_IN_BAND: usize = 120;
const CORRIDOR_SLACK: f32 = 1.3;
const BLOCK_MARGIN: f32 = 20.0;
const LANE_MARGIN: f32 = 8.0;

/// Each node's centre.
pub(super) fn centres(plan: &Plan, sizes: &[(f32, f32)]) -> Vec<f32> {
    let room = |node: usize| sizes.get(node).map_or(2.0 * LANE_MARGIN, |size| size.0 + 2.0 * BLOCK_MARGIN);
    let below = plan.descents().unique().into_group_map();
    let mut centres = vec![0.0; plan.rank.len()];
    // Left alone, a long graph drifts sideways, so every rank is kept in a corridor that the widest just fills.
    let rank_width = |nodes: &[usize]| nodes.iter().map(|&node| room(node)).sum::<f32>();
    let wall = plan.ranks.iter().map(|nodes| rank_width(nodes)).fold(0.0, f32::max) * CORRIDOR_SLACK / 2.0;
    let is_lane = |node: usize| node >= plan.block_count;
    let lane_above: FxHashMap<usize, usize> = plan
        .descents()
        .filter(|&(upper, lower)| is_lane(upper) && is_lane(lower))
        .map(|(upper, lower)| (lower, upper))
        .collect();
    let mut next = 0;
    while next < plan.ranks.len() {
        // A band starts with the last rank of the one before, by which the two are aligned.
        let first = next.saturating_sub(1);
        let mut count = 0;
        let mut end = next + 1;
        while end < plan.ranks.len() && count + plan.ranks[end].len() <= MAX_NODES_IN_BAND {
            count += plan.ranks[end].len();
            end += 1;
        }
        let placed = place_band(plan, &plan.ranks[first..end], &below, &room);
        let seam = &plan.ranks[first];
        let shift = match next {
            0 => {
                let sides = || placed.iter().flat_map(|(&node, x)| [x - room(node) / 2.0, x + room(node) / 2.0]);
                -(sides().fold(f32::MAX, f32::min) + sides().fold(f32::MIN, f32::max)) / 2.0
            }
            _ => seam.iter().map(|node| centres[*node] - placed[node]).sum::<f32>() / seam.len() as f32,
        };
        for nodes in &plan.ranks[next..end] {
            let (mut left, mut remaining) = (-wall, rank_width(nodes));
            for (index, &node) in nodes.iter().enumerate() {
                let wanted = |node: usize| placed[&node] + shift - room(node) / 2.0;
                let mut start = wanted(node);
                // A lane runs straight on, unless that would push a block aside.
                if let Some(&upper) = lane_above.get(&node) {
                    let block = (index..nodes.len()).find(|&later| !is_lane(nodes[later]));
                    let most = block.map_or(f32::MAX, |block| wanted(nodes[block]) - rank_width(&nodes[index..block]));
                    start = (centres[upper] - LANE_MARGIN).min(most);
                }
                let start = start.min(wall - remaining).max(left);
                centres[node] = (start + room(node) / 2.0).round();
                (left, remaining) = (start + room(node), remaining - room(node));
            }
        }
        next = end;
    }
    centres
}

fn place_band(
    plan: &Plan,
    ranks: &[Vec<usize>],
    below: &std::collections::HashMap<usize, Vec<usize>>,
    room: &impl Fn(usize) -> f32,
) -> FxHashMap<usize, f32> {
    let mut graph = VisualGraph::new(Orientation::TopToBottom);
    graph.dag.set_validate(false);
    let mut handles = FxHashMap::default();
    for (level, nodes) in ranks.iter().enumerate() {
        for &node in nodes {
            let shape = if node < plan.block_count { ShapeKind::new_box("") } else { ShapeKind::new_connector("") };
            let mut element = Element::create(shape, StyleAttr::simple(), Orientation::TopToBottom, Point::zero());
            element.pos =
                Position::new(Point::zero(), Point::new(room(node).into(), 40.0), Point::zero(), Point::zero());
            let handle = graph.add_node(element);
            graph.dag.update_node_rank_level(handle, level, None);
            handles.insert(node, handle);
        }
    }
    for upper in ranks.iter().flatten() {
        for lower in below.get(upper).into_iter().flatten().filter_map(|lower| handles.get(lower)) {
            graph.dag.add_edge(handles[upper], *lower);
        }
    }
    Placer::new(&mut graph).layout(false);
    handles.into_iter().map(|(node, handle)| (node, graph.pos(handle).center().x as f32)).collect()
}
