//! Vertical positions, and the edges' way through the channels between ranks.

use super::plan::{End, Lane, Plan};
use super::{Layout, Route};
use crate::data::Rect;
use itertools::Itertools;

const PORT_INSET: f32 = 28.0;
const PORT_SPACING: f32 = 16.0;
const CHANNEL_MARGIN: f32 = 18.0;
const TRACK_SPACING: f32 = 10.0;

pub(super) fn route(plan: &Plan, sizes: &[(f32, f32)], centres: &[f32]) -> Layout {
    let ports = ports(plan, sizes, centres);
    // Channel `n` lies above rank `n`.
    let channel = |end: End| plan.rank[end.node] + usize::from(!end.is_top);
    let (tracks, track_counts) = tracks(plan, &ports, channel);

    let (mut channel_tops, mut rank_tops, mut y) = (Vec::new(), Vec::new(), 0.0);
    for (index, &count) in track_counts.iter().enumerate() {
        channel_tops.push(y);
        y += 2.0 * CHANNEL_MARGIN + TRACK_SPACING * count.saturating_sub(1) as f32;
        rank_tops.push(y);
        y += plan
            .ranks
            .get(index)
            .into_iter()
            .flatten()
            .filter_map(|&node| sizes.get(node))
            .map(|size| size.1)
            .fold(0.0, f32::max);
    }
    let rect = |(block, &(width, height)): (usize, &(f32, f32))| Rect {
        x: (centres[block] - width / 2.0).round(),
        y: rank_tops[plan.rank[block]],
        width,
        height,
    };
    let blocks = sizes.iter().enumerate().map(rect).collect_vec();

    let route = |chain: &Vec<usize>| {
        let (first, last) = (*chain.first()?, *chain.last()?);
        let mut points = vec![(ports[first][0], blocks[plan.links[first].from.node].bottom())];
        for &link in chain.iter().filter(|&&link| ports[link][0] != ports[link][1]) {
            let y = channel_tops[channel(plan.links[link].from)] + CHANNEL_MARGIN + TRACK_SPACING * tracks[link] as f32;
            points.extend(ports[link].map(|x| (x, y)));
        }
        points.push((ports[last][1], blocks[plan.links[last].to.node].y));
        let bounds = points.iter().map(|&(x, y)| Rect { x, y, ..Rect::default() }).reduce(Rect::union)?;
        Some(Route { points, bounds })
    };
    let routes = plan.chains.iter().map(route).collect_vec();
    let bounds = blocks.iter().copied().chain(routes.iter().flatten().map(|route| route.bounds)).reduce(Rect::union);
    Layout { blocks, routes, bounds: bounds.unwrap_or_default().grown(CHANNEL_MARGIN) }
}

/// Where each link starts and ends: as near to straight as its blocks allow, and apart from its neighbours.
fn ports(plan: &Plan, sizes: &[(f32, f32)], centres: &[f32]) -> Vec<[f32; 2]> {
    let mut ports = plan.links.iter().map(|link| [centres[link.from.node], centres[link.to.node]]).collect_vec();
    let reach = |node: usize| sizes.get(node).map_or(0.0, |size| (size.0 / 2.0 - PORT_INSET).max(0.0).floor());
    for side in [0, 1] {
        let nodes = plan.links.iter().enumerate().map(|(index, link)| ([link.from, link.to][side].node, index));
        for (block, mut links) in nodes.filter(|&(node, _)| node < plan.block_count).into_group_map() {
            let (left, right) = (centres[block] - reach(block), centres[block] + reach(block));
            let spacing = PORT_SPACING.min((right - left) / links.len() as f32);
            links.sort_by(|&a, &b| ports[a][1 - side].total_cmp(&ports[b][1 - side]));
            let mut least = left;
            for (index, &link) in links.iter().enumerate() {
                let most = right - spacing * (links.len() - 1 - index) as f32;
                ports[link][side] = ports[link][1 - side].max(least).min(most).round();
                least = ports[link][side] + spacing;
            }
        }
    }
    ports
}

/// Gives each link a track in its channel, so that unrelated edges never run along each other.
fn tracks(plan: &Plan, ports: &[[f32; 2]], channel: impl Fn(End) -> usize) -> (Vec<usize>, Vec<usize>) {
    let bent = plan.links.iter().enumerate().filter(|&(index, _)| ports[index][0] != ports[index][1]);
    let buses = bent.map(|(index, link)| ((channel(link.from), link.lane.ok_or(index)), index)).into_group_map();
    let span = |((channel, _), links): ((usize, Result<Lane, usize>), Vec<usize>)| {
        let xs = || links.iter().flat_map(|&link| ports[link]);
        (channel, xs().fold(f32::MAX, f32::min), xs().fold(f32::MIN, f32::max), links)
    };
    let mut tracks = vec![0; ports.len()];
    let mut occupied: Vec<Vec<f32>> = vec![Vec::new(); plan.ranks.len() + 1];
    for (channel, left, right, links) in
        buses.into_iter().map(span).sorted_by(|a, b| a.1.total_cmp(&b.1).then(a.3.cmp(&b.3)))
    {
        let ends = &mut occupied[channel];
        let track = ends.iter().position(|&end| end + TRACK_SPACING < left).unwrap_or(ends.len());
        ends.resize(ends.len().max(track + 1), right);
        ends[track] = right;
        links.into_iter().for_each(|link| tracks[link] = track);
    }
    (tracks, occupied.iter().map(Vec::len).collect())
}
