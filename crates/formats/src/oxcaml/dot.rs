//! The Graphviz text around the instructions. It is read by lines, because its HTML labels are not always well-formed.

use super::operand::{place, type_and_stamp};
use super::target::Architecture;
use crate::cut::{self, Mixing};
use crate::{InputError, Span};
use regscope_core::ir::Line;
use rustc_hash::{FxHashMap, FxHasher};
use std::hash::{Hash, Hasher};

pub(super) const COMMAND: &str = "ocamlopt -c -color never -regalloc-param VALIDATOR_DEBUG:on";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// `id | registers`
    Before,
    /// `id | locations`
    After,
    /// `id | equations | locations | registers`
    Annotated,
    /// What an allocator writes on a fatal error: `id | registers with their locations`.
    AllocatorDump,
}

pub(super) struct Graph<'a> {
    pub name: &'a str,
    pub line: Line,
    pub kind: Kind,
    pub blocks: Vec<Block<'a>>,
    pub labels: FxHashMap<&'a str, usize>,
}

pub(super) struct Block<'a> {
    pub label: &'a str,
    pub line: Line,
    pub insts: Vec<Inst<'a>>,
    pub handler: Option<(Line, &'a str)>,
}

/// Cells still hold their entities. The dump's own equations are never read.
pub(super) struct Inst<'a> {
    pub id: &'a str,
    pub registers: Option<(Line, &'a str)>,
    pub locations: Option<(Line, &'a str)>,
}

const OPENING: &str = "strict digraph \"";
/// How a block's node starts. Other programs' graphs have none.
pub(super) const NODE: &str = "\".L";

/// Other output may be glued to the front of the line.
pub(super) fn graph_name(line: &str) -> Option<&str> {
    line.trim_ascii().split_once(OPENING)?.1.strip_suffix("\" {")
}

pub(super) fn name(graph: &Span) -> &str {
    graph.lines().next().and_then(|(_, text)| graph_name(text)).unwrap_or_default()
}

pub(super) fn is_closed(graph: &Span) -> bool {
    let mut lines = graph.text().lines().rev().map(str::trim_ascii).filter(|line| !line.is_empty());
    lines.next() == Some("}") && lines.next().is_some_and(|above| !above.starts_with("<td"))
}

/// Each graph's lines, without whatever else is in the file.
pub(super) fn graphs(file: &Span, errors: &mut Vec<InputError>) -> Vec<Span> {
    let (mut graphs, mut mixing) = (Vec::<Span>::new(), Mixing::default());
    let (mut is_open, mut in_cell) = (false, false);
    for (line, bytes, text) in file.line_spans() {
        if graph_name(text).is_some() {
            if is_open {
                mixing.interrupt(graphs.len() - 1);
            }
            graphs.push(file.slice(line, bytes));
            is_open = true;
        } else if let Some(graph) = graphs.last_mut().filter(|_| is_open) {
            graph.bytes.end = bytes.end;
            is_open = in_cell || text != "}";
        } else if text.starts_with(NODE) || (in_cell && text.starts_with("id:")) {
            mixing.stray(line, graphs.len());
        } else if text == "}" {
            mixing.stray_end(line, graphs.len());
        }
        in_cell = text.starts_with("<td");
    }
    if !is_open {
        let in_name = cut::open_line(file).filter(|(_, text)| text.starts_with(OPENING));
        errors.extend(in_name.map(|(line, _)| cut::error(file, line)).or_else(|| cut::inside_marker(file, &[OPENING])));
    }
    mixing.settle(file, &mut graphs, |graph| name(graph).into(), errors);
    graphs.retain(|graph| graph.text().contains(NODE) || !is_closed(graph));
    graphs
}

fn label(node: &str) -> Option<&str> {
    node.strip_prefix("\".L")?.split_once('"').map(|(label, _)| label)
}

impl<'a> Graph<'a> {
    pub fn parse(span: &'a Span) -> Result<Self, InputError> {
        let (name, lines) = (name(span), span.line_spans().skip(1));
        let mut graph =
            Self { name, line: span.first_line, kind: Kind::Before, blocks: Vec::new(), labels: FxHashMap::default() };
        let (mut kind, mut cells, mut last_line) = (None, Vec::new(), span.first_line);
        let (mut in_cell, mut is_filled) = (false, false);
        for (line, bytes, text) in lines {
            last_line = line;
            let raw = &span.source.text[bytes];
            // What is glued to the front of a line comes ahead of its tabs.
            let is_glued = text.contains('\t') || (!raw.starts_with([' ', '\t']) && raw.contains("\t\t"));
            let error = |message: &str| span.error(line, message);
            match text {
                "</td>" => in_cell = false,
                // An empty cell still has its line of indentation.
                "" if !in_cell || !raw.contains('\t') => {}
                _ if in_cell => match cells.last_mut() {
                    Some(cell) if !is_filled && !is_glued => (*cell, is_filled) = ((line, text), true),
                    _ => return Err(error("other output is mixed into this cell of the graph")),
                },
                _ if text.starts_with("<td") => {
                    cells.push((line, ""));
                    (in_cell, is_filled) = (true, false);
                }
                "</tr>" => graph.add_inst(&std::mem::take(&mut cells), &mut kind).map_err(error)?,
                "}" => return graph.finish(span, kind),
                "<tr>" | "</table>" | ">]" => {}
                _ if text.starts_with("<table") => {}
                _ if text.starts_with("\".L") => graph.add_node_or_edge(line, text).map_err(error)?,
                // It may be a damaged instruction or edge, and an instruction or edge that is lost could hide a fault.
                _ if ["\"->", NODE, "id:", "<t", "</t", " := "].iter().any(|mark| text.contains(mark)) => {
                    return Err(error("this line of the graph is damaged"));
                }
                _ => {}
            }
        }
        Err(span.error(last_line, format!("the graph of {name} ends inside a cell")))
    }

    fn add_node_or_edge(&mut self, line: Line, text: &'a str) -> Result<(), &'static str> {
        let from = label(text).ok_or("this is not a block's label")?;
        let Some((_, to)) = text.split_once("->") else {
            if self.labels.insert(from, self.blocks.len()).is_some() {
                return Err("two blocks have this label");
            }
            self.blocks.push(Block { label: from, line, insts: Vec::new(), handler: None });
            return Ok(());
        };
        // Ordinary edges are taken from the instructions, which keep their order and their repeats.
        if let Some(handler) = label(to).filter(|_| text.contains("dashed")) {
            let block = self.labels.get(from).ok_or("this edge starts at a block that is not in the graph")?;
            if self.blocks[*block].handler.replace((line, handler)).is_some() {
                return Err("a block has two exception handlers");
            }
        }
        Ok(())
    }

    fn add_inst(&mut self, cells: &[(Line, &'a str)], kind: &mut Option<Kind>) -> Result<(), &'static str> {
        let block = self.blocks.last_mut().ok_or("a table row is outside any block")?;
        let first = cells.first().map_or("", |&(_, text)| text);
        if first.starts_with(".L") && first.contains("label:") {
            *kind = Some(Kind::AllocatorDump);
        }
        if cells.len() > 1 && first.contains("id:") && !first.starts_with("id:") {
            return Err("other output has run into this row's id");
        }
        let Some(id) = first.strip_prefix("id:").and_then(|id| id.split(' ').next()) else { return Ok(()) };
        let (this_kind, registers, locations) = match *cells {
            [_, registers] if *kind == Some(Kind::AllocatorDump) => (Kind::AllocatorDump, Some(registers), None),
            // Which of the two it is shows only once all the instructions are in.
            [_, registers] => (Kind::Before, Some(registers), None),
            [_, _, locations, registers] => {
                (Kind::Annotated, Some(registers).filter(|(_, text)| !text.is_empty()), Some(locations))
            }
            _ => return Err("an instruction's row has neither 2 nor 4 cells"),
        };
        if *kind.get_or_insert(this_kind) != this_kind {
            return Err("this row has another number of cells than the rows before it");
        }
        block.insts.push(Inst { id, registers, locations });
        Ok(())
    }

    fn finish(mut self, span: &Span, kind: Option<Kind>) -> Result<Self, InputError> {
        let help = || format!("run `{COMMAND} FILE.ml`, and open annot.dot");
        self.kind = match kind {
            None => return Err(span.error(self.line, "this graph has no OxCaml instructions").with_help(help())),
            Some(Kind::AllocatorDump) => {
                let message = "this is the allocator's own dump, which lacks the code before allocation";
                let help = format!("open the file that the compiler named after `Dumped cfg into:`, or {}", help());
                return Err(span.error(self.line, message).with_help(help));
            }
            Some(Kind::Before) if self.shows_locations() => Kind::After,
            Some(kind) => kind,
        };
        if self.kind == Kind::After {
            self.blocks
                .iter_mut()
                .flat_map(|block| &mut block.insts)
                .for_each(|inst| inst.locations = inst.registers.take());
        }
        match self.blocks.iter().find(|block| block.insts.is_empty()) {
            Some(block) => Err(span.error(block.line, format!("block {} has no instructions", block.label))),
            None => Ok(self),
        }
    }

    /// Whether more instructions name bare locations than name registers.
    /// A few instructions print registers even afterwards.
    fn shows_locations(&self) -> bool {
        let vote = |(_, text): (Line, &str)| {
            let words = || text.split("&quot;").step_by(2).flat_map(|code| code.split(' '));
            let is_location = |word| {
                [Architecture::Amd64, Architecture::Arm64]
                    .iter()
                    .any(|&architecture| place(architecture, word).is_some())
            };
            if words().any(|word| type_and_stamp(word).is_some()) { -1 } else { i64::from(words().any(is_location)) }
        };
        self.blocks.iter().flat_map(|block| &block.insts).filter_map(|inst| inst.registers).map(vote).sum::<i64>() > 0
    }

    /// Equal for an after.dot and the annot.dot of the same run.
    pub fn fingerprint(&self) -> u64 {
        let mut hasher = FxHasher::default();
        self.name.hash(&mut hasher);
        for inst in self.blocks.iter().flat_map(|block| &block.insts) {
            (inst.id, inst.locations.map(|(_, text)| text)).hash(&mut hasher);
        }
        hasher.finish()
    }
}
