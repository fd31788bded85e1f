use itertools::Itertools;
use regscope_core::Cfg;
use regscope_core::ir::Function;
use regscope_explain::forward::{Forward, Holding};

/// At the end of each block.
pub fn holdings(function: &Function) -> Vec<String> {
    let cfg = Cfg::new(function);
    let mut forward = Forward::new(function, &cfg).unwrap();
    let holding = |holding: &Holding| {
        let paths =
            if holding.paths.is_empty() { String::new() } else { format!(" ({})", holding.paths.iter().join("; ")) };
        format!("\n  {}: {}{paths}", holding.location, holding.content)
    };
    let line = |id| {
        let block = function.block(id);
        let holdings = forward.holdings(function, &cfg, id, block.insts.len() as u32);
        format!("{}:{}", block.name, holdings.map_or(" unreachable".into(), |all| all.iter().map(holding).join("")))
    };
    let mut lines = function.block_ids().map(line).collect_vec();
    let doubts = forward.doubtful_reads(function).into_iter();
    lines.extend(
        doubts.map(|(site, read)| format!("doubts {} at {}", function.spaces.name(read.value), function.label(site))),
    );
    lines
}
