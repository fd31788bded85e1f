//! The output of `regscope equations`, written as it is made.

use crate::terminal::{inert, json};
use itertools::Itertools;
use regscope_core::ir::BlockId;
use regscope_view::listing::{Lister, NamedEquation};
use regscope_view::symbols::readable;
use std::io::{self, BufWriter, StdoutLock, Write};

/// Longer instructions push their other side out of line, rather than every row's.
const MAX_COLUMN: usize = 48;

pub struct Printer {
    out: BufWriter<StdoutLock<'static>>,
    is_json: bool,
    with_steps: bool,
    /// Whether the JSON list that is being written has no item yet.
    is_list_empty: bool,
}

impl Printer {
    pub fn new(is_json: bool, with_steps: bool) -> Self {
        Self { out: BufWriter::new(io::stdout().lock()), is_json, with_steps, is_list_empty: true }
    }

    pub fn start(&mut self) -> io::Result<()> {
        if self.is_json { self.open(r#"{"functions":["#) } else { Ok(()) }
    }

    pub fn function(&mut self, lister: &mut Lister) -> io::Result<()> {
        if self.is_json { self.json_function(lister) } else { self.text_function(lister) }
    }

    pub fn finish(&mut self) -> io::Result<()> {
        if self.is_json {
            self.close("]}\n")?;
        }
        self.out.flush()
    }

    fn text_function(&mut self, lister: &mut Lister) -> io::Result<()> {
        writeln!(self.out, "{}: {}", inert(&readable(&lister.function.name)), lister.verdict)?;
        if self.with_steps {
            for (iteration, visits) in &lister.visits().into_iter().enumerate().chunk_by(|(_, visit)| visit.iteration) {
                writeln!(self.out, "\nIteration {iteration}")?;
                for (index, visit) in visits {
                    self.text_block(lister, visit.block, Some(index))?;
                }
            }
            writeln!(self.out, "\nFixed point")?;
        }
        for block in lister.function.block_ids() {
            self.text_block(lister, block, None)?;
        }
        writeln!(self.out)
    }

    fn text_block(&mut self, lister: &mut Lister, id: BlockId, visit: Option<usize>) -> io::Result<()> {
        let block = lister.function.block(id);
        let side = |text: &Option<String>| inert(text.as_deref().unwrap_or_default());
        let id_width = block.insts.iter().map(|row| row.id.len()).max().unwrap_or(0).min(MAX_COLUMN);
        let width = block.insts.iter().map(|row| side(&row.before).chars().count()).max().unwrap_or(0).min(MAX_COLUMN);
        let set =
            |equations: &[NamedEquation]| format!("  {:id_width$}    {{{}}}", "", inert(&equations.iter().join(", ")));
        writeln!(self.out, "{}:", inert(&block.name))?;
        for instruction in lister.instructions(id, visit) {
            writeln!(self.out, "{}", set(&instruction.equations))?;
            let row = format!(
                "  {:>id_width$}  {:width$} | {}",
                inert(&instruction.id),
                side(&instruction.before),
                side(&instruction.after)
            );
            writeln!(self.out, "{}", row.trim_end())?;
        }
        writeln!(self.out, "{}", set(&lister.end(id, visit).end))
    }

    /// What serialising a `FunctionListing` gives.
    fn json_function(&mut self, lister: &mut Lister) -> io::Result<()> {
        let (name, verdict) = (json(&lister.function.name), json(&lister.verdict));
        self.item(&format!(r#"{{"name":{name},"verdict":{verdict}"#))?;
        self.open(r#","instructions":["#)?;
        for block in lister.function.block_ids() {
            self.json_instructions(lister, block, None)?;
        }
        self.open(r#"],"blocks":["#)?;
        for block in lister.function.block_ids() {
            self.item(&json(&lister.end(block, None)))?;
        }
        if self.with_steps {
            self.open(r#"],"steps":["#)?;
            for (index, visit) in lister.visits().into_iter().enumerate() {
                let block = json(&lister.end(visit.block, Some(index)));
                self.item(&format!(r#"{{"iteration":{},"block":{block}"#, visit.iteration))?;
                self.open(r#","instructions":["#)?;
                self.json_instructions(lister, visit.block, Some(index))?;
                self.close("]}")?;
            }
        }
        self.close("]}")
    }

    fn json_instructions(&mut self, lister: &mut Lister, block: BlockId, visit: Option<usize>) -> io::Result<()> {
        lister.instructions(block, visit).try_for_each(|instruction| self.item(&json(&instruction)))
    }

    fn open(&mut self, text: &str) -> io::Result<()> {
        self.is_list_empty = true;
        write!(self.out, "{text}")
    }

    fn item(&mut self, text: &str) -> io::Result<()> {
        let comma = if self.is_list_empty { "" } else { "," };
        self.is_list_empty = false;
        write!(self.out, "{comma}{text}")
    }

    fn close(&mut self, text: &str) -> io::Result<()> {
        self.is_list_empty = false;
        write!(self.out, "{text}")
    }
}
