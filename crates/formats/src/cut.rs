//! What a function becomes when its dump stops inside it.

use crate::Unit;
use regscope_core::model::{Block, BlockId, Function, Line, Row, Site, Stage};
use regscope_core::{Finding, rule};

const HELP: &str = "the compiler may have stopped here, or its output was cut or mixed with another process's; \
                    dump it again, into a file of its own";

/// Nothing is judged, since a part of correct code can look wrong. `line` is the last that belongs to the function.
pub(crate) fn truncated(unit: &Unit, line: Line, message: impl Into<String>) -> Function {
    let row = Row { id: "cut".into(), after: Some(unit.quote(line)), line, ..Row::default() };
    let finding = Finding::new(rule::TRUNCATED, line, message.into()).at(Site::Row(BlockId(0), 0)).with_help(HELP);
    Function {
        name: unit.name.clone(),
        line: unit.parts[0].first_line,
        stage: Stage::Opaque,
        blocks: vec![Block { name: "end".into(), line, rows: vec![row], exits: Vec::new() }],
        findings: vec![finding],
        ..Function::default()
    }
}
