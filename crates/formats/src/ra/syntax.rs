//! Lines of `.ra` text into a tree.

use super::error::{Error, Result};
use super::tokens::{KEYWORDS, Reference, Tokens};
use regscope_core::ir::Line;

const VERSION: &str = "1";

#[derive(Default)]
pub(super) struct File<'a> {
    /// Left as tokens for the scope to read.
    pub declarations: Vec<Tokens<'a>>,
    pub before: Option<Listing<'a>>,
    pub after: Option<Listing<'a>>,
}

pub(super) struct Listing<'a> {
    pub name: String,
    pub line: Line,
    pub parameters: Vec<Operand>,
    pub blocks: Vec<Block<'a>>,
    /// `!` lines, each with the block and the number of its statements that precede it.
    pub directives: Vec<(Option<(usize, usize)>, Tokens<'a>)>,
}

pub(super) struct Block<'a> {
    pub name: String,
    pub line: Line,
    pub parameters: Vec<Reference>,
    pub statements: Vec<Statement<'a>>,
    pub successors: Vec<Target<'a>>,
}

pub(super) struct Statement<'a> {
    pub line: Line,
    pub id: Option<String>,
    /// What `!call` or `!nocall` says. Without either, [`names_call`] decides.
    pub is_call: Option<bool>,
    pub body: Body<'a>,
}

pub(super) enum Body<'a> {
    Instruction(Instruction<'a>),
    Moves {
        moves: Vec<Move>,
        clobbers: Vec<Reference>,
    },
    /// The tokens after `!do`.
    Raw(Tokens<'a>),
}

pub(super) struct Instruction<'a> {
    pub results: Vec<Operand>,
    pub op: String,
    pub is_op_quoted: bool,
    pub arguments: Vec<Argument<'a>>,
    pub clobbers: Vec<Reference>,
    pub raises: Option<Target<'a>>,
}

pub(super) struct Move {
    pub to: Reference,
    pub from: Reference,
    /// Whether `from` is a value to recompute rather than a location.
    pub is_remat: bool,
}

pub(super) enum Argument<'a> {
    Value(Operand),
    Text(&'a str),
}

pub(super) struct Operand {
    pub value: Reference,
    pub location: Option<Reference>,
    pub constraints: Vec<Constraint>,
}

#[derive(PartialEq)]
pub(super) enum Constraint {
    Register,
    Stack,
    Fixed(Reference),
    Reuse(u32),
    Early,
}

pub(super) struct Target<'a> {
    pub line: Line,
    pub name: String,
    pub arguments: Vec<Reference>,
    /// The edge's own effects, from between braces.
    pub effects: Option<Tokens<'a>>,
}

impl Instruction<'_> {
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.arguments
            .iter()
            .filter_map(|argument| if let Argument::Text(text) = argument { Some(*text) } else { None })
    }

    pub fn value_arguments(&self) -> impl Iterator<Item = &Operand> {
        self.arguments
            .iter()
            .filter_map(|argument| if let Argument::Value(operand) = argument { Some(operand) } else { None })
    }
}

/// Whether an instruction with this operation, or a `!do` with this text after allocation, is a call by default.
pub(super) fn names_call(text: &str) -> bool {
    text.to_lowercase().contains("call")
}

/// A line that starts a part of the file.
pub(super) enum Heading {
    Declaration,
    Listing { name: String, is_after: bool },
}

pub(super) fn heading(text: &str) -> Option<Heading> {
    let keyword = text.split_ascii_whitespace().next()?;
    if !["ra", "registers", "slots", "alias", "!frame", "!show", "!value", "function", "before"].contains(&keyword) {
        return None;
    }
    let mut tokens = Tokens::new(Line::default(), text).ok()?;
    tokens.eat(keyword);
    // Any word may be an opcode, so the rest of the line decides.
    let is_instruction = tokens.contains("<-") || tokens.contains("->") || tokens.contains("@");
    let name = tokens.name("").ok()?;
    match keyword {
        "function" | "before" => tokens.eat("(").then_some(Heading::Listing { name, is_after: keyword == "function" }),
        "ra" => (name.parse::<u32>().is_ok() && tokens.is_done()).then_some(Heading::Declaration),
        "alias" => (!is_instruction && tokens.eat("=")).then_some(Heading::Declaration),
        _ => (!is_instruction).then_some(Heading::Declaration),
    }
}

pub(super) fn parse<'a>(lines: impl Iterator<Item = (Line, &'a str)>) -> Result<File<'a>> {
    let mut file = File::default();
    let mut open: Option<&mut Listing> = None;
    for (line, text) in lines {
        let mut tokens = Tokens::new(line, text)?;
        match (heading(text), &mut open) {
            _ if tokens.is_done() => {}
            (Some(Heading::Declaration), _) if tokens.eat("ra") => {
                if tokens.peek() != VERSION {
                    let message =
                        format!("this is version {} of the .ra format, which needs a newer regscope", tokens.peek());
                    return Err(tokens.error(message));
                }
            }
            (Some(Heading::Declaration), _) => file.declarations.push(tokens),
            (Some(Heading::Listing { name, is_after }), _) => {
                tokens.position = 2;
                let parameters = tokens.parenthesised(operand)?;
                tokens.finish()?;
                let listing = Listing { name, line, parameters, blocks: Vec::new(), directives: Vec::new() };
                open = Some(if is_after { &mut file.after } else { &mut file.before }.insert(listing));
            }
            (None, Some(listing)) => listing.add_line(tokens)?,
            (None, None) => return Err(tokens.expected("`registers`, `alias` or `function NAME(…)`")),
        }
    }
    match file.before.iter().chain(&file.after).find(|listing| listing.blocks.is_empty()) {
        Some(listing) => Err(Error(listing.line, format!("`{}` has no blocks", listing.name))),
        None => Ok(file),
    }
}

impl<'a> Listing<'a> {
    fn add_line(&mut self, mut tokens: Tokens<'a>) -> Result<()> {
        if tokens.peek().starts_with('!') && !["!do", "!call", "!nocall"].contains(&tokens.peek()) {
            let place = self.blocks.last().map(|block| (self.blocks.len() - 1, block.statements.len()));
            self.directives.push((place, tokens));
            return Ok(());
        }
        if tokens.eat_final_colon() {
            let name = tokens.name("a block's name")?;
            let parameters = tokens.parenthesised(|tokens| tokens.reference("a parameter"))?;
            self.blocks.push(Block {
                name,
                line: tokens.line,
                parameters,
                statements: Vec::new(),
                successors: Vec::new(),
            });
            return tokens.finish();
        }
        let block = self.blocks.last_mut().ok_or_else(|| tokens.expected("a label, such as `entry:`"))?;
        if !block.successors.is_empty() {
            return Err(
                tokens.error(format!("block `{}` has already ended with `->`; start another with a label", block.name))
            );
        }
        if tokens.peek() != "->" {
            block.statements.push(statement(&mut tokens)?);
        }
        if tokens.eat("->") {
            block.successors = tokens.list(target)?;
        }
        tokens.finish()
    }
}

fn statement<'a>(tokens: &mut Tokens<'a>) -> Result<Statement<'a>> {
    let mut id = None;
    if tokens.eat("[") {
        id = Some(tokens.name("an instruction's id")?);
        tokens.expect("]")?;
    }
    let is_call = if tokens.eat("!call") {
        Some(true)
    } else if tokens.eat("!nocall") {
        Some(false)
    } else {
        None
    };
    let body = if tokens.eat("!do") {
        Body::Raw(tokens.until(&["->"]))
    } else if tokens.clone().until(&["->", "raises"]).contains("<-") {
        Body::Moves { moves: tokens.list(one_move)?, clobbers: clobbers(tokens)? }
    } else {
        Body::Instruction(instruction(tokens)?)
    };
    Ok(Statement { line: tokens.line, id, is_call, body })
}

fn one_move(tokens: &mut Tokens) -> Result<Move> {
    let to = tokens.reference("a location")?;
    tokens.expect("<-")?;
    let is_remat = tokens.eat("remat");
    Ok(Move { to, from: tokens.reference(if is_remat { "a value" } else { "a location" })?, is_remat })
}

fn clobbers(tokens: &mut Tokens) -> Result<Vec<Reference>> {
    if tokens.eat("clobbers") { tokens.references("a location") } else { Ok(Vec::new()) }
}

fn instruction<'a>(tokens: &mut Tokens<'a>) -> Result<Instruction<'a>> {
    let start = tokens.position;
    let has_results = tokens.reference("").is_ok() && ["@", "=", ",", "{"].contains(&tokens.peek());
    tokens.position = start;
    let mut results = Vec::new();
    if has_results {
        results = tokens.list(operand)?;
        tokens.expect("=")?;
    }
    let is_op_quoted = tokens.peek().starts_with('"');
    let op = tokens.name("an opcode")?;
    if op.ends_with(':') && !has_results {
        return Err(tokens.error(format!("`{op}` reads as a label, and a label needs a line of its own")));
    }
    let stops = [",", "->", KEYWORDS[0], KEYWORDS[1]];
    let has_arguments = !tokens.is_done() && !stops[1..].contains(&tokens.peek());
    let arguments = if has_arguments { tokens.list(|tokens| argument(tokens.until(&stops)))? } else { Vec::new() };
    let clobbers = clobbers(tokens)?;
    let raises = if tokens.eat("raises") { Some(target(tokens)?) } else { None };
    Ok(Instruction { results, op, is_op_quoted, arguments, clobbers, raises })
}

fn argument(mut tokens: Tokens) -> Result<Argument> {
    if tokens.is_done() {
        return Err(tokens.error("an argument is missing"));
    }
    if tokens.peek() == "@" || !(tokens.contains("@") || tokens.contains("{")) {
        return Ok(Argument::Text(tokens.text()));
    }
    let text = tokens.text();
    let form = |tokens: &Tokens| {
        tokens.error(format!("`{text}` is not one operand: expected `,` between operands, as in `op a@r0, b@r1`"))
    };
    if !tokens.at_name() {
        return Err(form(&tokens));
    }
    let operand = operand(&mut tokens)?;
    if tokens.is_done() { Ok(Argument::Value(operand)) } else { Err(form(&tokens)) }
}

pub(super) fn operand(tokens: &mut Tokens) -> Result<Operand> {
    let value = tokens.reference("a value")?;
    let location = if tokens.eat("@") { Some(tokens.reference("a location")?) } else { None };
    let mut constraints = Vec::new();
    while tokens.eat("{") {
        constraints.extend(tokens.list(constraint)?);
        tokens.expect("}")?;
    }
    Ok(Operand { value, location, constraints })
}

fn constraint(tokens: &mut Tokens) -> Result<Constraint> {
    Ok(match () {
        _ if tokens.eat("reg") => Constraint::Register,
        _ if tokens.eat("stack") => Constraint::Stack,
        _ if tokens.eat("early") => Constraint::Early,
        _ if tokens.eat("fixed") => Constraint::Fixed(tokens.reference("a location")?),
        _ if tokens.eat("reuse") => Constraint::Reuse(tokens.number()?),
        _ => return Err(tokens.expected("`reg`, `stack`, `fixed`, `reuse` or `early`")),
    })
}

pub(super) fn target<'a>(tokens: &mut Tokens<'a>) -> Result<Target<'a>> {
    let name = tokens.name("a block's name")?;
    let arguments = tokens.parenthesised(|tokens| tokens.reference("a value"))?;
    let mut effects = None;
    if tokens.eat("{") {
        effects = Some(tokens.until(&["}"]));
        tokens.expect("}")?;
    }
    Ok(Target { line: tokens.line, name, arguments, effects })
}
