//! Where in the user's program a function or a finding comes from, if the dump says.

use regscope_core::Finding;
use regscope_core::ir::{Function, Site};
use regscope_formats::Unit;

/// As `file:line:column`. Line 0 is LLVM's for code that belongs to no one line.
pub fn of_site(function: &Function, site: Site) -> Option<String> {
    let position = function.inst(site)?.position.as_deref()?;
    (!position.ends_with(":0")).then(|| position.into())
}

/// A spill or a reload has no line of its own, so the read that suffers stands for it, or else the code just above.
pub fn of_finding(function: &Function, finding: &Finding) -> Option<String> {
    let of_flow = finding.flow.iter().flat_map(|flow| [flow.harm, flow.read]);
    let above = finding.site.into_iter().flat_map(|site| {
        let rows = 0..function.inst_index(site).unwrap_or(0);
        rows.rev().map(move |row| Site::Inst(function.block_of(site), row))
    });
    finding.site.into_iter().chain(of_flow).chain(above).find_map(|site| of_site(function, site))
}

pub fn of_culprit(function: &Function, finding: &Finding) -> Option<String> {
    finding.guilty_site().and_then(|site| of_site(function, site)).or_else(|| of_finding(function, finding))
}

/// The file of an LLVM function's first instruction that has one. Inlined code names its caller last.
pub fn file_of(unit: &Unit) -> Option<String> {
    let listing = unit.spans.last()?.text();
    let line = listing[listing.find(" debug-location !")?..].lines().next()?;
    let position = line.rsplit_once("; ")?.1.rsplit(" @[ ").next()?.split(" line no:").next()?;
    let mut file = position.trim_end_matches([']', ' ']);
    while let Some((head, _)) = file.rsplit_once(':').filter(|(_, number)| number.parse::<u32>().is_ok()) {
        file = head;
    }
    Some(file.into())
}
