//! The keys of a function in a MIR file, other than its body. Those that no rule depends on are passed over.

use super::function::{Constant, FrameObject, MachineFunction};
use crate::table::Table;
use itertools::Itertools;
use yaml_rust2::parser::Parser;
use yaml_rust2::{Event, ScanError};

/// The scalars of one entry of a section's list, or of a section that is no list. Nested keys are flattened.
#[derive(Default)]
struct Record(Vec<(String, String)>);

impl Record {
    fn text(&self, key: &str) -> &str {
        self.0.iter().find(|(name, _)| name == key).map_or("", |(_, value)| value)
    }

    fn number<T: std::str::FromStr>(&self, key: &str) -> Option<T> {
        self.text(key).parse().ok()
    }
}

/// A collection that is being read.
enum Open {
    Sequence,
    /// With the key whose value comes next.
    Mapping(Option<String>),
}

/// The parser's events are taken one by one, as its tree builder recurses and expands aliases.
pub(super) fn parse(
    function: &mut MachineFunction,
    text: &str,
    table: Option<&'static Table>,
) -> Result<(), ScanError> {
    let mut parser = Parser::new_from_str(text);
    let (mut open, mut record) = (Vec::new(), Record::default());
    loop {
        let is_value_done = match parser.next_token()?.0 {
            Event::StreamEnd => return Ok(()),
            Event::SequenceStart(..) => {
                open.push(Open::Sequence);
                false
            }
            Event::MappingStart(..) => {
                open.push(Open::Mapping(None));
                false
            }
            Event::Scalar(scalar, ..) => match open.last_mut() {
                Some(Open::Mapping(key @ None)) => {
                    *key = Some(scalar);
                    false
                }
                _ => {
                    record.0.push((open.iter().rev().take(2).find_map(Open::key).unwrap_or("").into(), scalar));
                    true
                }
            },
            Event::SequenceEnd | Event::MappingEnd => open.pop().is_some(),
            Event::Alias(_) => true,
            _ => false,
        };
        if !is_value_done {
            continue;
        }
        let ends_record = open.len() == 1 || (open.len() <= 3 && matches!(open.last(), Some(Open::Sequence)));
        if ends_record && let Some(section) = open[0].key() {
            add_record(function, section, &std::mem::take(&mut record), table);
        }
        if let Some(Open::Mapping(key)) = open.last_mut() {
            *key = None;
        }
    }
}

impl Open {
    fn key(&self) -> Option<&str> {
        if let Self::Mapping(key) = self { key.as_deref() } else { None }
    }
}

fn add_record(function: &mut MachineFunction, section: &str, record: &Record, table: Option<&'static Table>) {
    match (section, record.number::<u32>("id")) {
        ("registers", Some(_)) => {
            let id = function.virtuals.intern(record.text("id"));
            function.virtuals.set_class(id, record.text("class"), table);
        }
        ("stack", Some(id)) => {
            function.stack.insert(id, frame_object(record));
        }
        ("fixedStack", Some(id)) => {
            function.fixed_stack.insert(id, frame_object(record));
        }
        ("constants", Some(_)) => {
            let (value, alignment) = (record.text("value").into(), record.number("alignment"));
            function.constants.push(Constant { value, alignment });
        }
        ("jumpTable", Some(_)) => {
            let blocks = record.0.iter().filter(|(key, _)| key == "blocks");
            function.jump_tables.push(blocks.map(|(_, block)| block.as_str()).join(" "));
        }
        _ => {
            for (key, _) in record.0.iter().filter(|(_, value)| value == "true") {
                function.properties.insert(key);
            }
        }
    }
}

fn frame_object(record: &Record) -> FrameObject {
    FrameObject {
        size: record.number("size").unwrap_or(0),
        offset: record.number("offset").unwrap_or(0),
        alignment: record.number("alignment"),
        is_variable_sized: record.text("type") == "variable-sized",
        is_dead: false,
        is_scalable: record.text("stack-id").starts_with("scalable"),
        is_spill_slot: record.text("type") == "spill-slot",
        is_immutable: record.text("isImmutable") == "true",
    }
}
