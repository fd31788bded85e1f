use crate::{FunctionReport, InputError};
use regscope_formats::quote_ra as quote;
use regscope_view::{Draft, link};

/// A register, or some bytes of the stack. A register's name converts into one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location(String);

impl Location {
    pub fn stack(offset: u32, size: u32) -> Self {
        Self(format!("stack[{offset}..{}]", u64::from(offset) + u64::from(size)))
    }
}

impl From<&str> for Location {
    fn from(register: &str) -> Self {
        Self(quote(register).into())
    }
}

/// An instruction of the original program, with the locations that the allocator chose.
///
/// It writes its early results, reads, clobbers, may raise, and writes its other results.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Instruction {
    opcode: String,
    results: Vec<String>,
    arguments: Vec<String>,
    clobbers: String,
    handler: String,
}

fn held(value: &str, location: impl Into<Location>) -> String {
    format!("{}@{}", quote(value), location.into().0)
}

fn with_values(block: &str, values: &[&str]) -> String {
    let values: Vec<_> = values.iter().map(|value| quote(value)).collect();
    if values.is_empty() { quote(block).into() } else { format!("{}({})", quote(block), values.join(", ")) }
}

impl Instruction {
    /// The opcode is only a label, except that `copy` gives its one argument another name and place.
    pub fn new(opcode: &str) -> Self {
        Self { opcode: quote(opcode).into(), ..Self::default() }
    }

    pub fn reads(mut self, value: &str, from: impl Into<Location>) -> Self {
        self.arguments.push(held(value, from));
        self
    }

    pub fn writes(mut self, value: &str, to: impl Into<Location>) -> Self {
        self.results.push(held(value, to));
        self
    }

    pub fn writes_early(mut self, value: &str, to: impl Into<Location>) -> Self {
        self.results.push(held(value, to) + "{early}");
        self
    }

    pub fn clobbers(mut self, location: impl Into<Location>) -> Self {
        self.clobbers += if self.clobbers.is_empty() { " clobbers " } else { " " };
        self.clobbers += &location.into().0;
        self
    }

    pub fn raises(self, handler: &str) -> Self {
        Self { handler: format!(" raises {}", quote(handler)), ..self }
    }
}

/// Describes an allocation in a compiler's own names, block by block. The first block is the entry.
///
/// ```
/// use regscope::{Builder, Instruction, Location, Verdict};
///
/// let mut function = Builder::new("keep");
/// function.registers(8, &["r0", "r1"]).parameter("x", "r0");
/// function.block("entry", &[]).copy(Location::stack(0, 8), "r0");
/// function.instruction(Instruction::new("call").clobbers("r0").clobbers("r1")).successor("done", &["x"]);
/// function.block("done", &["result"]).instruction(Instruction::new("return").reads("result", "r0"));
///
/// let report = function.check()?;
/// assert_eq!(report.verdict, Verdict::Invalid);
/// assert_eq!(report.findings[0].cause.as_ref().unwrap().name, "missing-reload");
/// assert!(function.link("https://example.org/regscope/")?.starts_with("https://example.org/regscope/#v=1&"));
/// # Ok::<(), regscope::InputError>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Builder {
    name: String,
    declarations: String,
    parameters: Vec<String>,
    lines: Vec<String>,
    /// Those of the last block.
    successors: Vec<String>,
}

impl Builder {
    pub fn new(name: &str) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    /// Declares registers of `size` bytes each.
    pub fn registers(&mut self, size: u32, names: &[&str]) -> &mut Self {
        let names: Vec<_> = names.iter().map(|name| quote(name)).collect();
        self.declarations += &format!("registers reg/{size} {}\n", names.join(" "));
        self
    }

    /// Declares a name for some bytes of a register.
    pub fn sub_register(&mut self, name: &str, whole: &str, bytes: std::ops::Range<u32>) -> &mut Self {
        self.declarations += &format!("alias {} = {}[{bytes:?}]\n", quote(name), quote(whole));
        self
    }

    pub fn parameter(&mut self, value: &str, location: impl Into<Location>) -> &mut Self {
        self.parameters.push(held(value, location));
        self
    }

    /// Starts a block. Each edge into it gives its parameters their values, as with phis.
    pub fn block(&mut self, name: &str, parameters: &[&str]) -> &mut Self {
        self.lines.extend(self.exit());
        self.successors.clear();
        self.lines.push(with_values(name, parameters) + ":");
        self
    }

    pub fn instruction(&mut self, instruction: Instruction) -> &mut Self {
        let Instruction { opcode, results, arguments, clobbers, handler } = instruction;
        let assignment = if results.is_empty() { "" } else { " = " };
        self.lines.push(format!(
            "    {}{assignment}{opcode} {}{clobbers}{handler}",
            results.join(", "),
            arguments.join(", ")
        ));
        self
    }

    /// A spill, a reload or a move that the allocator inserted.
    pub fn copy(&mut self, to: impl Into<Location>, from: impl Into<Location>) -> &mut Self {
        self.parallel_copy([(to.into(), from.into())])
    }

    /// Inserted moves, each as `(to, from)`, that happen at once.
    pub fn parallel_copy(&mut self, moves: impl IntoIterator<Item = (Location, Location)>) -> &mut Self {
        let moves: Vec<_> = moves.into_iter().map(|(to, from)| format!("{} <- {}", to.0, from.0)).collect();
        self.lines.push(format!("    {}", moves.join(", ")));
        self
    }

    /// Adds an edge from the end of the current block.
    pub fn successor(&mut self, block: &str, arguments: &[&str]) -> &mut Self {
        self.successors.push(with_values(block, arguments));
        self
    }

    fn exit(&self) -> Option<String> {
        (!self.successors.is_empty()).then(|| format!("    -> {}", self.successors.join(", ")))
    }

    /// The function as `.ra` text, which findings and errors give the lines of.
    pub fn text(&self) -> String {
        let body: String = self.lines.iter().chain(&self.exit()).map(|line| format!("{}\n", line.trim_end())).collect();
        format!("ra 1\n{}\nfunction {}({})\n{body}", self.declarations, quote(&self.name), self.parameters.join(", "))
    }

    /// The error says what is wrong with the description, such as an undeclared register.
    pub fn check(&self) -> Result<FunctionReport, InputError> {
        FunctionReport::check(&Draft::of_ra(&self.name, self.text()).read()?)
    }

    /// A link that opens the function in the copy of the page at `page`.
    pub fn link(&self, page: &str) -> Result<String, InputError> {
        Ok(link::url(page, &Draft::of_ra(&self.name, self.text()).read()?, &Default::default()))
    }
}
