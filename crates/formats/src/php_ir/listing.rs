//! One listing, from its header to its closing brace.

use super::ops::{Class, Input, Op, Type};
use super::tokens::{self, Item};
use crate::{InputError, Span};
use regscope_core::ir::Line;
use rustc_hash::FxHashMap;

/// Prints the fullest listing.
pub const COMMAND: &str = "ir FILE --save --save-cfg --save-regs --save-rules --save-live-ranges -S";

/// No node of the IR has more inputs.
const MAX_COUNT: usize = 0xffff;

#[derive(Default)]
pub struct Listing<'a> {
    pub header: &'a str,
    pub line: Line,
    pub constants: Vec<Constant<'a>>,
    pub nodes: Vec<Node<'a>>,
    /// The `#BB` lines, by the node that follows each.
    pub headings: FxHashMap<usize, Heading<'a>>,
    /// Whether it is in the order of code generation, which leaves out empty blocks.
    pub is_abridged: bool,
    names: FxHashMap<&'a str, Referent>,
    /// Names that are given twice.
    pub repeats: Vec<(&'a str, Line, Referent)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Referent {
    Constant(usize),
    Node(usize),
}

pub struct Constant<'a> {
    pub kind: Type,
    pub tokens: Vec<&'a str>,
}

impl Constant<'_> {
    /// Its bits, if it is written as an integer.
    pub fn integer(&self) -> Option<i64> {
        let text = self.tokens.first().filter(|_| !self.kind.is_float())?;
        let value = text.strip_prefix("0x").map_or_else(|| text.parse(), |digits| i128::from_str_radix(digits, 16));
        value.ok().map(|value| value as i64)
    }
}

#[derive(Default)]
pub struct Heading<'a> {
    pub name: &'a str,
    pub line: Line,
    pub has_dominator: bool,
    pub predecessors: Vec<&'a str>,
    pub successors: Vec<&'a str>,
    /// The listed blocks that an abridged listing says it jumps to.
    pub jumps: Vec<&'a str>,
}

pub struct Node<'a> {
    pub line: Line,
    pub kind: Type,
    pub result: Mention<'a>,
    /// The second name of a node that is both data and control.
    pub label: Option<&'a str>,
    pub opcode: &'a str,
    pub op: Option<Op>,
    pub count: Option<usize>,
    pub operands: Vec<Mention<'a>>,
    /// Whatever else its operands say, such as a prototype's convention or `ByVal`.
    pub extras: Vec<&'a str>,
    pub rule: Option<MatchRule<'a>>,
    pub use_list: Option<Vec<u32>>,
    /// The copies that take the place of PHIs, after a block's last node.
    pub moves: Vec<Move<'a>>,
}

/// A name, a number or a string, with its annotations.
#[derive(Clone, Copy, Default)]
pub struct Mention<'a> {
    pub name: &'a str,
    /// `R3`: the values that share a slot.
    pub group: Option<&'a str>,
    pub register: Option<&'a str>,
    /// `:load` on a use, or `:store` on a result.
    pub is_spilled: bool,
}

#[derive(Clone, Copy)]
pub struct MatchRule<'a> {
    pub name: &'a str,
    pub is_fused: bool,
    pub is_skipped: bool,
}

#[derive(Clone, Copy)]
pub struct Move<'a> {
    pub line: Line,
    pub from: Mention<'a>,
    pub to: Mention<'a>,
}

impl<'a> Mention<'a> {
    fn read(tokens: &[&'a str]) -> Self {
        let mut mention = Self { name: tokens.first().copied().unwrap_or("null"), ..Self::default() };
        for annotation in tokens.iter().filter_map(|token| token.strip_prefix('{')?.strip_suffix('}')) {
            match annotation.split_once(':') {
                _ if annotation == "R0" => {}
                _ if annotation.starts_with('R') => mention.group = Some(annotation),
                Some((register, "load" | "store")) => (mention.register, mention.is_spilled) = (Some(register), true),
                _ => mention.register = Some(annotation),
            }
        }
        mention
    }
}

impl<'a> Node<'a> {
    pub fn name(&self) -> &'a str {
        self.result.name
    }

    /// The N of `d_N` or `l_N`.
    pub fn number(&self) -> Option<u32> {
        self.name().strip_prefix(['d', 'l'])?.strip_prefix('_')?.parse().ok()
    }

    pub fn is(&self, class: Class) -> bool {
        self.op.is_some_and(|op| op.class == class)
    }

    pub fn is_control(&self) -> bool {
        self.op.is_some_and(|op| op.class != Class::Data)
    }

    pub fn is_fused(&self) -> bool {
        self.rule.is_some_and(|rule| rule.is_fused && !rule.is_skipped)
    }

    pub fn is_skipped(&self) -> bool {
        self.rule.is_some_and(|rule| rule.is_skipped)
    }

    pub fn rule_name(&self) -> &'a str {
        self.rule.map_or("", |rule| rule.name)
    }

    pub fn input_count(&self) -> usize {
        self.op.map_or(0, |op| op.input_count(self.count, self.operands.len()))
    }

    /// The edges that are not `null`, each with its place from 0.
    pub fn inputs(&self) -> impl Iterator<Item = (usize, Input, &Mention<'a>)> {
        let listed = self.operands.iter().enumerate().take(self.input_count());
        listed
            .filter(|(_, operand)| operand.name != "null")
            .filter_map(|(at, operand)| Some((at, self.op?.input(at), operand)))
    }

    pub fn data_inputs(&self) -> impl Iterator<Item = (usize, &Mention<'a>)> {
        self.inputs().filter(|&(_, input, _)| input == Input::Data).map(|(at, _, operand)| (at, operand))
    }

    pub fn mentions(&self) -> impl Iterator<Item = &Mention<'a>> {
        let moved = self.moves.iter().flat_map(|copy| [&copy.from, &copy.to]);
        self.operands.iter().chain([&self.result]).chain(moved)
    }
}

impl<'a> Listing<'a> {
    pub fn read(header: &'a str, body: &'a Span) -> Result<Self, InputError> {
        let mut listing = Self { header, line: body.first_line, ..Self::default() };
        let mut heading = None;
        let lines = body
            .lines()
            .map(|(line, text)| if line == body.first_line { (line, &text[text.len()..]) } else { (line, text) });
        for (line, item) in tokens::items(body, lines.take_while(|&(_, text)| !tokens::closes(text)))? {
            let result = match item {
                Item::Statement(tokens) => listing.statement(line, &tokens),
                Item::Comment(text, true) => listing.trailer(text),
                Item::Comment(text, false) => listing.comment(line, text, &mut heading),
            };
            result.map_err(|message| body.error(line, message))?;
        }
        Ok(listing)
    }

    /// `d_N` and `l_N` are one node.
    pub fn find(&self, name: &str) -> Option<Referent> {
        let other = || match name.split_at_checked(2)? {
            ("d_", number) => self.names.get(&*format!("l_{number}")),
            ("l_", number) => self.names.get(&*format!("d_{number}")),
            _ => None,
        };
        self.names.get(name).or_else(other).copied()
    }

    pub fn index_of(&self, mention: &Mention) -> Option<usize> {
        match self.find(mention.name)? {
            Referent::Node(index) => Some(index),
            Referent::Constant(_) => None,
        }
    }

    pub fn node(&self, mention: &Mention) -> Option<&Node<'a>> {
        self.index_of(mention).map(|index| &self.nodes[index])
    }

    pub fn type_of(&self, mention: &Mention) -> Option<Type> {
        Some(match self.find(mention.name)? {
            Referent::Constant(index) => self.constants[index].kind,
            Referent::Node(index) => self.nodes[index].kind,
        })
    }

    pub fn has_registers(&self) -> bool {
        self.nodes.iter().flat_map(Node::mentions).any(|mention| mention.register.is_some())
    }

    pub fn has_rules(&self) -> bool {
        self.nodes.iter().any(|node| node.rule.is_some())
    }

    /// Whether nodes are listed in the order in which they run.
    pub fn is_scheduled(&self) -> bool {
        let has_dominators = self.headings.iter().all(|(&first, heading)| first == 0 || heading.has_dominator);
        self.has_registers() || (self.has_rules() && has_dominators && !self.headings.is_empty())
    }

    fn define(&mut self, name: &'a str, line: Line, referent: Referent) {
        if *self.names.entry(name).or_insert(referent) != referent {
            self.repeats.push((name, line, referent));
        }
    }

    fn statement(&mut self, line: Line, tokens: &[&'a str]) -> Result<(), String> {
        let (left, right) = match tokens.iter().position(|&token| token == "=") {
            Some(equals) if equals > 0 && equals + 1 < tokens.len() => (&tokens[..equals], &tokens[equals + 1..]),
            _ if matches!(tokens, [] | ["NOP"]) => return Ok(()),
            _ => return Err("expected a constant or a node, as in `int64_t d_2 = ADD(d_1, c_4);`".into()),
        };
        let (kind, names) = match left {
            [kind, names @ ..] if names.first().is_some_and(|name| !name.starts_with(['{', ','])) => {
                (Type::named(kind).ok_or_else(|| format!("there is no type `{kind}`"))?, names)
            }
            names => (Type::VOID, names),
        };
        let result = Mention::read(names);
        let is_node = right[0].starts_with(char::is_alphabetic)
            && !matches!(right[0], "func" | "sym" | "label" | "inf" | "nan" | "true" | "false");
        if !is_node {
            self.define(result.name, line, Referent::Constant(self.constants.len()));
            self.constants.push(Constant { kind, tokens: right.to_vec() });
            return Ok(());
        }
        let (count, arguments) = match &right[1..] {
            ["/", count, arguments @ ..] => {
                let count = count.parse().ok().filter(|&count| count <= MAX_COUNT);
                (Some(count.ok_or_else(|| format!("expected a count of at most {MAX_COUNT} after `/`"))?), arguments)
            }
            arguments => (None, arguments),
        };
        let (operands, extras) = operands(arguments)?;
        let label = names.iter().skip_while(|&&token| token != ",").nth(1).copied();
        for name in [result.name].into_iter().chain(label) {
            self.define(name, line, Referent::Node(self.nodes.len()));
        }
        let (opcode, op, moves) = (right[0], Op::named(right[0]), Vec::new());
        let node =
            Node { line, kind, result, label, opcode, op, count, operands, extras, rule: None, use_list: None, moves };
        self.nodes.push(node);
        Ok(())
    }

    fn trailer(&mut self, text: &'a str) -> Result<(), String> {
        let Some(node) = self.nodes.last_mut() else { return Ok(()) };
        if let Some((rule, rest)) = text.split_once("RULE(").and_then(|(_, rest)| rest.split_once(')')) {
            let has = |flag| rule.split(':').skip(1).any(|word| word == flag);
            let name = rule.split(':').next().unwrap_or_default();
            node.rule = Some(MatchRule { name, is_fused: has("FUSED"), is_skipped: has("SKIPPED") });
            self.is_abridged |= !rest.starts_with(';');
        }
        if text.contains("USE_LIST(") {
            let users = bracketed(text, "USE_LIST(").into_iter().map(str::parse).collect::<Result<_, _>>();
            node.use_list = Some(users.map_err(|_| "expected the numbers of nodes in USE_LIST")?);
        }
        Ok(())
    }

    /// `heading` is the node that the current block starts with.
    fn comment(&mut self, line: Line, text: &'a str, heading: &mut Option<usize>) -> Result<(), String> {
        if let Some(copy) = text.strip_prefix("DESSA MOV ") {
            let side = |text: &'a str| Mention::read(&text.split_whitespace().collect::<Vec<_>>());
            let (from, to) = copy.split_once("->").ok_or("expected `->` in this DESSA move")?;
            if [from, to]
                .iter()
                .flat_map(|side| side.split_whitespace().skip(1))
                .any(|word| !word.starts_with('{') || !word.ends_with('}'))
            {
                return Err("other output has run into this DESSA move".into());
            }
            let node = self.nodes.last_mut().filter(|last| last.is(Class::BlockEnd));
            node.ok_or("a DESSA move must follow the last node of a block")?.moves.push(Move {
                line,
                from: side(from),
                to: side(to),
            });
        } else if let Some((name, facts)) = text.split_once(": end=").filter(|_| text.starts_with("BB")) {
            let (predecessors, successors) = (bracketed(facts, "pred("), bracketed(facts, "succ("));
            let has_dominator = facts.contains("idom=");
            *heading = Some(self.nodes.len());
            self.headings.insert(
                self.nodes.len(),
                Heading { name, line, has_dominator, predecessors, successors, jumps: Vec::new() },
            );
        } else if let Some(heading) = heading.and_then(|first| self.headings.get_mut(&first))
            && ["GOTO BB", "IF_TRUE BB", "SWITCH "].iter().any(|start| text.starts_with(start))
        {
            heading
                .jumps
                .extend(text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| word.starts_with("BB")));
        }
        Ok(())
    }
}

/// The items of `key…[a, b]`.
fn bracketed<'a>(text: &'a str, key: &str) -> Vec<&'a str> {
    let list = text.split_once(key).and_then(|(_, rest)| rest.split_once('[')?.1.split_once(']'));
    list.into_iter().flat_map(|(list, _)| list.split(',')).map(str::trim).filter(|item| !item.is_empty()).collect()
}

fn operands<'a>(tokens: &[&'a str]) -> Result<(Vec<Mention<'a>>, Vec<&'a str>), String> {
    let (mut operands, mut extras, mut depth, mut start) = (Vec::new(), Vec::new(), 0, 1);
    if tokens.first().is_some_and(|&first| first != "(") {
        return Err(format!("expected `(` or `;` before `{}`", tokens[0]));
    }
    for (index, &token) in tokens.iter().enumerate() {
        depth += i32::from(token == "(") - i32::from(token == ")");
        if (depth, token) == (1, ",") || (depth == 0 && index > 1) {
            let operand = &tokens[std::mem::replace(&mut start, index + 1)..index];
            let words = operand.iter().skip(1).filter(|token| !token.starts_with('{'));
            match (operand.first(), words.clone().next()) {
                (Some(&"func"), _) | (_, None) => extras.extend(words),
                (_, Some(word)) => return Err(format!("expected `,` or `)` before `{word}`")),
            }
            operands.push(Mention::read(operand));
        }
        if depth == 0 {
            if tokens[index..].contains(&"=") {
                return Err("this statement has no `;`".into());
            }
            extras.extend(&tokens[index + 1..]);
            return Ok((operands, extras));
        }
    }
    if tokens.is_empty() { Ok((operands, extras)) } else { Err("this `(` is not closed".into()) }
}
