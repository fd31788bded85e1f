//! The graph at its fixed point, for Graphviz.

use crate::listing::{Lister, NamedEquation, check_drawable};
use crate::viewer::change;
use html_escape::encode_quoted_attribute;
use itertools::Itertools;
use regscope_core::ir::{EdgeId, EdgeKind, Function};
use regscope_explain::{Analysis, diagnose};
use regscope_formats::{InputError, inert};

/// Graphviz does not wrap, and a set on one line can be thousands of points wide.
const EQUATIONS_IN_LINE: usize = 4;

/// Graphviz expands backslash escapes even in HTML labels.
fn escape(text: &str) -> String {
    encode_quoted_attribute(&inert(text)).replace('\\', "\\\\").replace(']', "&#93;")
}

fn strip(equations: &[NamedEquation]) -> String {
    if equations.is_empty() {
        return String::new();
    }
    let lines = equations.chunks(EQUATIONS_IN_LINE).map(|line| escape(&line.iter().join("  "))).join("<br/>");
    format!(
        "    <tr><td></td><td colspan=\"2\" align=\"left\" balign=\"left\"><font color=\"#5d6678\">{lines}</font></td></tr>\n"
    )
}

/// Refuses a graph with too many equations to open.
pub fn render(function: &Function) -> Result<String, InputError> {
    let Analysis { report, cfg, mut solution } = diagnose(function);
    check_drawable(function, &mut solution, function.block_ids())?;
    let mut lister = Lister::of_solved(function, report.verdict, solution);
    let messages = report.findings.iter().map(|finding| finding.accusation().unwrap_or(&finding.message));
    let messages = messages.map(|message| escape(&message.to_string())).unique().take(5);
    let heading =
        crate::svg::heading(&crate::symbols::readable(&function.name), report.verdict, report.scope.as_deref());
    let caption = [escape(&heading)].into_iter().chain(messages).join("<br/>");
    let mut dot =
        format!("digraph {{\n  label=<{caption}>\n  labelloc=t\n  node [shape=plain fontname=monospace fontsize=11]\n");
    for id in function.block_ids() {
        let end = lister.end(id, None);
        dot += &format!("  b{} [label=<<table cellborder=\"0\" cellspacing=\"0\" color=\"#b9c0cf\">\n", id.0);
        dot +=
            &format!("    <tr><td colspan=\"3\" align=\"left\" bgcolor=\"#eceff5\">{}</td></tr>\n", escape(&end.name));
        for (instruction, row) in lister.instructions(id, None).zip(0..) {
            let mut sites = report.findings.iter().filter_map(|finding| finding.guilty_site());
            let is_guilty = sites.any(|site| function.block_of(site) == id && function.inst_index(site) == Some(row));
            let cell = |text: Option<&String>| {
                let colour = if is_guilty { " bgcolor=\"#fde5e5\"" } else { "" };
                format!("<td align=\"left\"{colour}>{}</td>", escape(text.map_or("", String::as_str)))
            };
            let change = change(function, &function.block(id).insts[row as usize]);
            let label = change.map_or(instruction.id.clone(), |change| format!("{} {}", instruction.id, change.sign()));
            let cells = [Some(&label), instruction.before.as_ref(), instruction.after.as_ref()].map(cell).concat();
            dot += &format!("{}    <tr>{cells}</tr>\n", strip(&instruction.equations));
        }
        dot += &format!("{}  </table>>]\n", strip(&end.end));
    }
    for (index, edge) in function.edges.iter().enumerate() {
        let style = match edge.kind {
            EdgeKind::Exception => " [style=dashed color=\"#9b3fb5\"]",
            EdgeKind::Branch if cfg.is_back_edge(EdgeId::new(index)) => " [color=\"#3451d1\" constraint=false]",
            EdgeKind::Branch => "",
        };
        dot += &format!("  b{} -> b{}{style}\n", edge.from.0, edge.to.0);
    }
    Ok(dot + "}\n")
}
