//! One listing of a region, as text gives it.

use crate::{InputError, Span, cut};
use itertools::Itertools;
use regscope_core::ir::{BlockId, Line};
use rustc_hash::FxHashMap;
use std::fmt;

/// Prints both listings.
pub const COMMAND: &str = "FEX_DUMPIR=stderr FEX_PASSMANAGERDUMPIR=beforepass,afteropt";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Era {
    Unallocated,
    /// Up to FEX-2505 an operand shows its value and its register: `%7(GPR0)`.
    Named,
    /// Since then it shows only its register: `r0`.
    Bare,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Class {
    Gpr,
    GprFixed,
    Fpr,
    FprFixed,
    GprPair,
    /// `Complex`, or anything else that is no place.
    Unknown,
}

const CLASSES: [(Class, &str, &str); 5] = [
    (Class::Gpr, "GPR", "r"),
    (Class::GprFixed, "GPRFixed", "R"),
    (Class::Fpr, "FPR", "v"),
    (Class::FprFixed, "FPRFixed", "V"),
    (Class::GprPair, "GPRPair", "p"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Register {
    pub class: Class,
    pub number: u8,
    pub is_bare: bool,
}

impl Register {
    fn parse(text: &str) -> Option<Self> {
        let (letters, digits) = text.split_at(text.find(|c: char| c.is_ascii_digit())?);
        let known = CLASSES.iter().find(|(_, long, short)| letters == *long || letters == *short);
        let class = known.map_or(Class::Unknown, |&(class, ..)| class);
        Some(Self { class, number: digits.parse().ok()?, is_bare: letters.len() == 1 })
    }

    /// `None` for a class that is no place.
    pub fn is_vector(self) -> Option<bool> {
        (self.class != Class::Unknown).then_some(matches!(self.class, Class::Fpr | Class::FprFixed))
    }

    pub fn is_fixed(self) -> bool {
        matches!(self.class, Class::GprFixed | Class::FprFixed)
    }
}

impl fmt::Display for Register {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = CLASSES.iter().find(|(class, ..)| *class == self.class);
        let letters = names.map_or("Complex", |&(_, long, short)| if self.is_bare { short } else { long });
        write!(f, "{letters}{}", self.number)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Argument<'a> {
    /// A value, a block or an inline constant.
    Node(u32, Option<Register>),
    Register(Register),
    Word(&'a str),
}

impl Argument<'_> {
    pub fn register(self) -> Option<Register> {
        match self {
            Self::Node(_, register) => register,
            Self::Register(register) => Some(register),
            Self::Word(_) => None,
        }
    }

    pub fn node(self) -> Option<u32> {
        if let Self::Node(id, _) = self { Some(id) } else { None }
    }
}

#[derive(Clone, Debug)]
pub struct Node<'a> {
    pub id: u32,
    pub line: Line,
    pub has_result: bool,
    pub register: Option<Register>,
    /// In bytes, and 0 where none is printed.
    pub size: u32,
    pub opcode: &'a str,
    pub arguments: Vec<Argument<'a>>,
}

impl Node<'_> {
    pub fn numbers(&self) -> impl Iterator<Item = u128> {
        self.arguments.iter().filter_map(|argument| match argument {
            Argument::Word(word) => number(word),
            _ => None,
        })
    }

    pub fn registers(&self) -> impl DoubleEndedIterator<Item = Register> {
        self.arguments.iter().filter_map(|argument| argument.register())
    }

    /// Its result's too.
    pub fn all_registers(&self) -> impl Iterator<Item = Register> {
        self.register.into_iter().chain(self.registers())
    }

    /// Whether the class that it names is `FPR`, if it names one.
    pub fn class_word(&self) -> Option<bool> {
        self.arguments.iter().find_map(|argument| match argument {
            Argument::Word(word @ ("GPR" | "FPR")) => Some(*word == "FPR"),
            _ => None,
        })
    }

    /// The nodes that it jumps to.
    pub fn targets(&self) -> impl Iterator<Item = u32> {
        let targets = match self.opcode {
            "Jump" => self.arguments.get(..1),
            "CondJump" => self.arguments.get(2..4),
            _ => None,
        };
        targets.into_iter().flatten().filter_map(|argument| argument.node())
    }
}

#[derive(Debug)]
pub struct Block<'a> {
    pub id: u32,
    pub line: Line,
    pub nodes: Vec<Node<'a>>,
}

#[derive(Debug)]
pub struct Region<'a> {
    pub line: Line,
    pub address: u128,
    pub is_titled_post: bool,
    /// Its last line, if it stops short.
    pub cut: Option<Line>,
    /// `%`, or `%ssa` before FEX-2308.
    pub sigil: &'static str,
    pub blocks: Vec<Block<'a>>,
    pub block_ids: FxHashMap<u32, BlockId>,
}

impl<'a> Region<'a> {
    pub fn read(span: &'a Span) -> Result<Self, InputError> {
        let mut region = Self {
            line: span.first_line,
            address: span.lines().next().and_then(|(_, text)| title(text)).unwrap_or(0),
            cut: None,
            is_titled_post: span.text().lines().next().is_some_and(|title| title.contains("IR-post")),
            sigil: if span.text().contains("(%ssa0)") { "%ssa" } else { "%" },
            blocks: Vec::new(),
            block_ids: FxHashMap::default(),
        };
        let (mut promised, mut last) = (0, span.first_line);
        let open_line = cut::open_line(span).map(|(line, _)| line);
        for (line, text) in span.lines().filter(|(_, text)| is_node(text) || ends_in_node(text)) {
            last = line;
            let node = match parse_node(line, header(text).unwrap_or(text)) {
                Some(node) if open_line != Some(line) || node.opcode == "EndBlock" => node,
                _ if open_line == Some(line) => break,
                _ => return Err(span.error(line, "this is not a whole node")),
            };
            match (node.opcode, region.blocks.last_mut()) {
                ("IRHeader", _) => (region.address, promised) = node.numbers().next_tuple().unwrap_or_default(),
                ("CodeBlock", _) => {
                    region.block_ids.insert(node.id, BlockId::new(region.blocks.len()));
                    region.blocks.push(Block { id: node.id, line, nodes: Vec::new() });
                }
                (_, Some(block)) => block.nodes.push(node),
                (_, None) => return Err(span.error(line, "this node is in no CodeBlock")),
            }
        }
        let is_closed = |block: &Block| {
            block.nodes.last().is_some_and(|last| {
                last.opcode == "EndBlock"
                    && (open_line != Some(last.line)
                        || last.arguments.first().and_then(|argument| argument.node()) == Some(block.id))
            })
        };
        let is_in_line = open_line == Some(last) && region.nodes().last().is_none_or(|node| node.line != last);
        // Passes delete blocks without correcting the header, so a lower count alone proves nothing.
        let is_short = (region.blocks.len() as u128) < promised
            && region.nodes().flat_map(Node::targets).any(|target| !region.block_ids.contains_key(&target));
        if region.blocks.is_empty() || is_short || is_in_line || !region.blocks.iter().all(is_closed) {
            region.cut = Some(last);
        }
        Ok(region)
    }

    pub fn name(&self) -> String {
        format!("{:#x}", self.address)
    }

    /// That of a region whose nodes may not be readable.
    pub fn name_of(span: &Span) -> String {
        let in_header = |text| parse_node(Line::default(), header(text)?)?.numbers().next();
        let address = span.lines().find_map(|(_, text)| title(text).or_else(|| in_header(text)));
        format!("{:#x}", address.unwrap_or(0))
    }

    pub fn label(&self, id: u32) -> String {
        format!("{}{id}", self.sigil)
    }

    pub fn nodes(&self) -> impl Iterator<Item = &Node<'a>> + Clone {
        self.blocks.iter().flat_map(|block| &block.nodes)
    }

    /// The title cannot tell, since FEX also prints `IR-post` after passes that come before the allocator.
    pub fn era(&self) -> Era {
        // A store to a guest register shows that register from the start.
        let result = |node: &Node| node.register.filter(|_| !node.opcode.starts_with("Store"));
        match self.nodes().find_map(|node| result(node).or(node.registers().next())) {
            Some(Register { is_bare: true, .. }) => Era::Bare,
            Some(_) => Era::Named,
            None if self.is_titled_post && self.nodes().all(|node| !node.has_result) => Era::Bare,
            None => Era::Unallocated,
        }
    }
}

/// The address in `IR-post 0x1000:`.
pub fn title(text: &str) -> Option<u128> {
    let (_, address) = text.split_once("IR-pre 0x").or_else(|| text.split_once("IR-post 0x"))?;
    u128::from_str_radix(address.strip_suffix(':')?, 16).ok()
}

/// The header that a line ends in. Other output may be glued to its front.
pub fn header(text: &str) -> Option<&str> {
    let start = text.find("(%0) IRHeader ").or_else(|| text.find("(%ssa0) IRHeader "))?;
    Some(&text[start..])
}

/// Whether it is a node that no other compiler could have printed.
pub fn is_block_boundary(text: &str) -> bool {
    text.starts_with("(%")
        && [") CodeBlock ", ") BeginBlock ", ") EndBlock "].iter().any(|opcode| text.contains(opcode))
}

pub fn is_node(text: &str) -> bool {
    text.starts_with('%') || text.starts_with("(%") || text == "("
}

/// Another program's lines are passed over, but not one that has run into a node.
fn ends_in_node(text: &str) -> bool {
    let mut starts =
        text.match_indices(['%', '(']).map(|(start, _)| &text[start..]).filter(|rest| is_node(rest)).take(8);
    starts.any(|rest| parse_node(Line::default(), rest).is_some_and(|node| node.opcode.starts_with(char::is_uppercase)))
}

fn number(word: &str) -> Option<u128> {
    let digits = word.strip_prefix('#')?;
    digits.strip_prefix("0x").map_or_else(|| digits.parse().ok(), |hex| u128::from_str_radix(hex, 16).ok())
}

/// `%7` or `%7(GPR0)`, perhaps with a size after it.
fn parse_reference(text: &str) -> Option<(u32, Option<Register>)> {
    let word = text.split(' ').next()?.strip_prefix('%')?.trim_start_matches("ssa");
    let (id, register) = match word.split_once('(') {
        Some((id, rest)) => (id, rest.strip_suffix(')')?),
        None => (word, "Invalid"),
    };
    let register = if register.starts_with("Invalid") { None } else { Some(Register::parse(register)?) };
    Some((id.parse().ok()?, register))
}

/// The bytes in `64` or `32v4`.
fn parse_size(text: &str) -> Option<u32> {
    let (bits, lanes) = text.split_once('v').unwrap_or((text, "1"));
    (bits.parse::<u32>().ok()? / 8).checked_mul(lanes.parse().ok()?)
}

fn parse_node(line: Line, text: &str) -> Option<Node<'_>> {
    let (head, rest) = text.strip_prefix('(').map_or_else(|| text.split_once(" = "), |rest| rest.split_once(") "))?;
    let (id, register) = parse_reference(head)?;
    let (opcode, items) = rest.split_once(' ').unwrap_or((rest, ""));
    let arguments = items.split(", ").filter(|item| !item.is_empty()).map(|item| {
        Some(match Register::parse(item) {
            _ if item.starts_with('%') && !item.starts_with("%Invalid") => {
                parse_reference(item).map(|(id, register)| Argument::Node(id, register))?
            }
            Some(register) if register.is_bare && register.class != Class::Unknown => Argument::Register(register),
            _ => Argument::Word(item),
        })
    });
    Some(Node {
        id,
        line,
        has_result: text.starts_with('%'),
        register,
        size: head.split_once(" i").and_then(|(_, size)| parse_size(size)).unwrap_or(0),
        opcode,
        arguments: arguments.collect::<Option<_>>()?,
    })
}
