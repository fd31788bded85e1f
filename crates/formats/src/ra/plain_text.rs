//! Tells plain text from a value that is written wrongly. Text is not checked, so such a value would go unread.

use super::error::{Error, Result};
use super::syntax::{Argument, Body, File, Instruction, Listing, Operand};
use super::tokens::{Reference, Tokens, quote, string};
use itertools::Itertools;
use regscope_core::ir::Line;
use rustc_hash::FxHashMap;

/// No name has these, unless it is a value's.
const OPERATORS: [char; 10] = ['+', '*', '&', '|', '^', '~', '!', '<', '>', '?'];
/// These are operators in `n-1`, but part of the name in `make-list`.
const JOINERS: [char; 3] = ['-', '/', '%'];
/// A shorter word is one letter from too many others.
const MIN_MISSPELT: usize = 3;

/// The values that a listing defines.
#[derive(Default)]
pub(super) struct Values {
    /// With the opcodes that define it, if each definition mentions the name too, as `cube = call cube` does. The first
    /// of those to run cannot be reading the value, so there the word means something else.
    namesakes: FxHashMap<String, Option<Vec<String>>>,
    by_outline: FxHashMap<String, Vec<String>>,
}

/// The first letter and the digits. `i32` and `gv3` are no slips for `v32` and `v3`.
fn outline(word: &str) -> String {
    let digits = word.chars().filter(char::is_ascii_digit);
    word.chars().take(1).flat_map(char::to_lowercase).chain(digits).collect()
}

fn is_number(word: &str) -> bool {
    word.starts_with(|first: char| first.is_ascii_digit())
}

/// Whether the argument is where a function's or a constant's name goes.
pub(super) fn is_symbol(op: &str, index: usize) -> bool {
    op == "const" || (index == 0 && op.to_ascii_lowercase().contains("call"))
}

impl Values {
    pub fn named<'a>(names: impl Iterator<Item = &'a str>) -> Self {
        let mut values = Self::default();
        for name in names {
            values.define(name, None);
        }
        values
    }

    fn of(listing: &Listing) -> Self {
        let parameters = listing.parameters.iter().map(|parameter| &parameter.value);
        let parameters = parameters.chain(listing.blocks.iter().flat_map(|block| &block.parameters));
        let mut values = Self::named(parameters.map(|parameter| parameter.name.as_str()));
        for statement in listing.blocks.iter().flat_map(|block| &block.statements) {
            match &statement.body {
                Body::Instruction(instruction) => {
                    for Operand { value, .. } in &instruction.results {
                        let is_namesake =
                            instruction.op == value.name || instruction.texts().any(|text| text == value.name);
                        values.define(&value.name, is_namesake.then_some(&instruction.op));
                    }
                }
                Body::Raw(tokens) => {
                    for name in tokens.names_before("@") {
                        values.define(name, None);
                    }
                }
                Body::Moves { .. } => {}
            }
        }
        values
    }

    fn define(&mut self, name: &str, namesake_op: Option<&str>) {
        match (self.namesakes.get_mut(name), namesake_op) {
            (None, _) => {
                self.namesakes.insert(name.into(), namesake_op.map(|op| vec![op.into()]));
                self.by_outline.entry(outline(name)).or_default().push(name.into());
            }
            (Some(Some(ops)), Some(op)) if !ops.iter().any(|known| known == op) => ops.push(op.into()),
            (Some(ops), None) => *ops = None,
            (Some(_), Some(_)) => {}
        }
    }

    /// Whether the word stands for a value in an instruction with this opcode.
    fn is_value(&self, word: &str, op: &str) -> bool {
        self.namesakes.get(word).is_some_and(|ops| !ops.iter().flatten().any(|known| known == op))
    }

    /// The value in a word such as `a`, `a+b` or `n-1`.
    fn value_in<'w>(&self, word: &'w str, op: &str) -> Option<&'w str> {
        let is_value = |part: &&str| !is_number(part) && self.is_value(part, op);
        let joined = |term: &'w str| {
            let is_sum = term.split(JOINERS).all(|part| part.is_empty() || is_number(part) || is_value(&part));
            Some(term).filter(is_value).or_else(|| term.split(JOINERS).find(is_value).filter(|_| is_sum))
        };
        Some(word).filter(is_value).or_else(|| word.split(OPERATORS).find_map(joined))
    }

    /// The value that is one slip of the hand from the word.
    pub fn near(&self, word: &str) -> Option<&str> {
        if is_number(word) || word.chars().count() < MIN_MISSPELT {
            return None;
        }
        let is_near = |name: &&String| name.len().abs_diff(word.len()) <= 1 && strsim::osa_distance(name, word) == 1;
        self.by_outline.get(&outline(word))?.iter().find(is_near).map(String::as_str)
    }

    /// A word as it must be written to be read back as plain text.
    pub fn quote_text(&self, text: &str) -> String {
        let is_doubtful = self.value_in(text, "").is_some() || self.near(text).is_some();
        if is_doubtful { string(text) } else { quote(text).into() }
    }

    /// An opcode as it must be written to be read back as one.
    pub fn quote_op(&self, op: &str) -> String {
        if self.value_in(op, "").is_some() { string(op) } else { quote(op).into() }
    }
}

/// Makes operands of the arguments that are values without a location, and refuses text that hides a value.
pub(super) fn resolve(file: &mut File) -> Result<()> {
    let has_before = file.before.is_some();
    for (listing, is_after) in [(&mut file.before, false), (&mut file.after, true)] {
        let Some(listing) = listing else { continue };
        let values = Values::of(listing);
        for statement in listing.blocks.iter_mut().flat_map(|block| &mut block.statements) {
            let Body::Instruction(instruction) = &mut statement.body else { continue };
            let reader = Reader { values: &values, line: statement.line, is_after };
            // Where there is a listing before allocation, that says which arguments are values.
            if has_before {
                reader.read_bare_values(instruction)?;
            }
            reader.check_opcode(instruction)?;
            for (index, argument) in instruction.arguments.iter().enumerate() {
                if let Argument::Text(text) = argument {
                    reader.check_text(instruction, text)?;
                    reader.check_spelling(instruction, index, text)?;
                }
            }
        }
    }
    Ok(())
}

struct Reader<'a> {
    values: &'a Values,
    line: Line,
    is_after: bool,
}

impl Reader<'_> {
    fn read_bare_values(&self, instruction: &mut Instruction) -> Result<()> {
        for argument in &mut instruction.arguments {
            let Argument::Text(text) = *argument else { continue };
            let mut tokens = Tokens::new(self.line, text)?;
            let is_meant = |value: &Reference| {
                let is_text = text.starts_with('"') && quote(&value.name) == value.name;
                !is_text && self.values.is_value(&value.name, &instruction.op)
            };
            if let Some(value) = tokens.reference("").ok().filter(|value| tokens.is_done() && is_meant(value)) {
                *argument = Argument::Value(Operand { value, location: None, constraints: Vec::new() });
            }
        }
        Ok(())
    }

    /// The values that some text names, each with the location that is written after it.
    fn operands_in(&self, text: &str, op: &str) -> Result<Vec<String>> {
        let (mut tokens, mut operands) = (Tokens::new(self.line, text)?, Vec::new());
        // `@name` is a global symbol.
        if tokens.eat("@") {
            tokens.skip();
        }
        while !tokens.is_done() {
            let is_quoted = tokens.peek().starts_with('"');
            let Ok(word) = tokens.name("") else {
                tokens.skip();
                continue;
            };
            let value = if is_quoted {
                Some(word.as_str()).filter(|&word| quote(word) != word && self.values.is_value(word, op))
            } else {
                self.values.value_in(&word, op)
            };
            if let Some(value) = value {
                let location = if tokens.eat("@") { tokens.reference("").ok() } else { None };
                operands.push(location.map_or_else(|| self.spelt(value), |place| format!("{}@{place}", quote(value))));
            }
        }
        Ok(operands)
    }

    fn spelt(&self, value: &str) -> String {
        format!("{}{}", quote(value), if self.is_after { "@LOCATION" } else { "" })
    }

    /// `c = a + b` has a value where the opcode goes.
    fn check_opcode(&self, instruction: &Instruction) -> Result<()> {
        let op = instruction.op.as_str();
        let Some(value) = self.values.value_in(op, op).filter(|_| !instruction.is_op_quoted) else { return Ok(()) };
        let first = instruction.arguments.first();
        let is_infix = matches!(first, Some(Argument::Text(text)) if !text.starts_with(char::is_alphanumeric));
        let is_assigned = !instruction.results.is_empty() && instruction.value_arguments().next().is_none();
        if value == op && !is_infix && !is_assigned {
            return Ok(());
        }
        let [a, b, c] = ["a", "b", "c"].map(|name| self.spelt(name));
        let message = format!(
            "`{value}` is a value, but an opcode must come first: write `{c} = add {a}, {b}` or `{c} = copy {a}`; \
             if it is an opcode, write `{}`",
            string(op)
        );
        Err(Error(self.line, message))
    }

    fn check_text(&self, instruction: &Instruction, text: &str) -> Result<()> {
        let op = &instruction.op;
        let operands = self.operands_in(text, op)?;
        if operands.is_empty() {
            return Ok(());
        }
        let message = format!(
            "`{text}` names a value, but would be plain text, which is not checked: write `{} {}`, with each value \
             an argument of its own; if it is text, write `{}`",
            quote(op),
            operands.iter().join(", "),
            string(text)
        );
        Err(Error(self.line, message))
    }

    fn check_spelling(&self, instruction: &Instruction, index: usize, text: &str) -> Result<()> {
        // In `atomic add, addr@r0`, the value is read already.
        let is_unread = |value: &&str| instruction.value_arguments().all(|operand| operand.value.name != *value);
        let is_text = is_symbol(&instruction.op, index) || self.values.namesakes.contains_key(text);
        let Some(value) = self.values.near(text).filter(|value| !is_text && is_unread(value)) else { return Ok(()) };
        let message = format!(
            "there is no value `{text}`: write `{}`; if it is text, write `{}`",
            self.spelt(value),
            string(text)
        );
        Err(Error(self.line, message))
    }
}
