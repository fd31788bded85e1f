//! RTL as GCC prints it: `(code/flags:MODE operand…)`.

/// Of a pattern. Lists of notes nest further, and are flattened.
const MAX_DEPTH: usize = 48;
const MAX_OPEN: usize = 4096;
const MAX_REPEATS: usize = 256;

pub const VECTOR: &str = "[]";
const LIST: &str = "list";

#[derive(Clone, Debug, Default)]
pub struct Rtx<'a> {
    pub code: &'a str,
    pub flags: &'a str,
    /// For a note, its kind.
    pub mode: &'a str,
    /// Numbers, names and the insides of strings, in order.
    pub words: Vec<&'a str>,
    /// What follows in square brackets, with them.
    pub attributes: &'a str,
    pub operands: Vec<Rtx<'a>>,
    depth: usize,
}

impl<'a> Rtx<'a> {
    pub fn word(&self, index: usize) -> &'a str {
        self.words.get(index).copied().unwrap_or_default()
    }

    pub fn number(&self, index: usize) -> Option<i64> {
        self.word(index).parse().ok()
    }

    /// A register's number, or a label's UID.
    pub fn id(&self) -> Option<u32> {
        self.word(0).parse().ok()
    }

    pub fn has_flag(&self, flag: char) -> bool {
        self.flags.contains(flag)
    }

    /// The parts of a pattern.
    pub fn parts(&self) -> &[Rtx<'a>] {
        match (self.code, self.operands.first()) {
            ("parallel", Some(vector)) => &vector.operands,
            _ => std::slice::from_ref(self),
        }
    }

    /// Itself, and then all below it.
    pub fn walk<'s>(&'s self, visit: &mut impl FnMut(&'s Rtx<'a>)) {
        visit(self);
        for operand in &self.operands {
            operand.walk(visit);
        }
    }

    /// `(expr_list A (expr_list B (nil)))` becomes one node, with the two below it.
    fn flattened(mut self) -> Self {
        if !self.code.ends_with("_list") {
            return self;
        }
        let mut list = self.operands.pop_if(|rest| rest.code == LIST || rest.code == "nil").unwrap_or_default();
        self.depth = self.operands.iter().map(|operand| operand.depth + 1).max().unwrap_or(0);
        (list.code, list.depth) = (LIST, list.depth.max(self.depth + 1));
        list.operands.push(self);
        list
    }
}

/// The length of what a node prints after its operands. It holds C, which may have any bracket.
fn attributes_length(code: &str, rest: &str) -> Option<usize> {
    let line = &rest[..memchr::memchr(b'\n', rest.as_bytes()).unwrap_or(rest.len())];
    let closes = |end: usize| line[end..].starts_with(')');
    let mut brackets = line.match_indices(']').map(|(at, _)| at + 1).filter(|&end| closes(end));
    let last_word = |end: usize| line[..end - 1].rsplit(' ').next().unwrap_or_default();
    let is_number = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    match code {
        "mem" => brackets.find(|&end| is_number(last_word(end).trim_start_matches(['A', 'S']))),
        "reg" => {
            brackets.find(|&end| last_word(end).is_empty() || last_word(end).strip_prefix('[').is_some_and(is_number))
        }
        "symbol_ref" => match line.find(')')? {
            end if line[..end].contains(" <") => line.find(">)").map(|at| at + 1),
            end => Some(end),
        },
        _ => brackets.next(),
    }
}

fn has_attributes(code: &str) -> bool {
    matches!(code, "mem" | "reg" | "symbol_ref" | "const_int" | "const_double" | "const_fixed")
}

/// An asm's text is printed as it is, quotes and all.
fn string_length(rest: &str) -> Option<usize> {
    let ends = |&end: &usize| rest[end..].starts_with([' ', ')', '\n', '\r']);
    rest[2..].match_indices("\")").map(|(at, _)| at + 4).find(ends)
}

fn word_length(rest: &str) -> usize {
    let (mut open, bytes) = (0, rest.as_bytes());
    let quoted = if bytes[0] == b'"' { rest[1..].find(['"', '\n']).map_or(1, |at| at + 2) } else { 0 };
    // x87's registers are named `st(1)`.
    let ends = |&byte: &u8| {
        open += i32::from(byte == b'(') - i32::from(byte == b')');
        open < 0 || byte.is_ascii_whitespace()
    };
    bytes[quoted..].iter().position(ends).map_or(rest.len(), |length| quoted + length)
}

/// The expression at the start of `text`, and its length. `None` if it does not end, or is no RTL.
pub fn parse(text: &str) -> Option<(Rtx<'_>, usize)> {
    let (mut open, mut rest) = (Vec::<Rtx>::new(), text);
    loop {
        rest = rest.trim_ascii_start();
        let code = open.last().map_or("", |node| node.code);
        let length = match rest.as_bytes().first()? {
            b'(' if rest.starts_with("(\"") => {
                let length = string_length(rest)?;
                open.last_mut()?.words.push(&rest[2..length - 2]);
                length
            }
            b'(' if open.len() < MAX_OPEN => {
                let length = rest.find([' ', ')', '\n', '\r'])?;
                let (head, mode) = rest[1..length].split_once(':').unwrap_or((&rest[1..length], ""));
                let (code, flags) = head.split_once('/').unwrap_or((head, ""));
                open.push(Rtx { code, flags, mode, ..Rtx::default() });
                length
            }
            b'[' | b'<' if has_attributes(code) => {
                let length = attributes_length(code, rest)?;
                open.last_mut()?.attributes = &rest[..length];
                length
            }
            b'[' => {
                open.push(Rtx { code: VECTOR, ..Rtx::default() });
                1
            }
            &byte @ (b')' | b']') => {
                let node = open.pop().filter(|node| (node.code == VECTOR) == (byte == b']'))?.flattened();
                let Some(parent) = open.last_mut() else { return Some((node, text.len() - rest.len() + 1)) };
                if node.depth > MAX_DEPTH {
                    return None;
                }
                parent.depth = parent.depth.max(node.depth + 1);
                parent.operands.push(node);
                1
            }
            b'(' | b';' => return None,
            _ if code == VECTOR => {
                let count = rest.strip_prefix("repeated x")?;
                let digits = count.find(|c: char| !c.is_ascii_digit())?;
                let times = count[..digits].parse::<usize>().ok().filter(|times| (1..=MAX_REPEATS).contains(times))?;
                let operands = &mut open.last_mut()?.operands;
                // What repeats is a constant, so no nest of repeats can multiply.
                let last = operands.last().filter(|last| last.depth <= 1)?.clone();
                operands.extend(std::iter::repeat_n(last, times - 1));
                rest.len() - count.len() + digits
            }
            _ => {
                let length = word_length(rest);
                open.last_mut()?.words.push(&rest[..length]);
                length
            }
        };
        rest = &rest[length..];
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn attributes_and_strings_may_hold_brackets() {
        let text = "(set (reg:XF 9 st(1) [orig:88 MEM[(char[4])x] ] [88])\n (mem/c:XF (symbol_ref:DI (\"f\") [flags 0x3] \
                    <function_decl 0x1 operator()>) [0 MEM[(int *)a[1]]+0 S16 A128])) rest";
        let (set, length) = parse(text).unwrap();
        let [register, memory] = &set.operands[..] else { panic!("{set:?}") };
        assert_eq!((register.word(1), register.attributes), ("st(1)", "[orig:88 MEM[(char[4])x] ] [88]"));
        assert_eq!((memory.flags, memory.operands[0].word(0), &text[length..]), ("c", "f", " rest"));
    }

    #[test]
    fn a_symbol_with_no_declaration_ends_before_the_attributes_of_its_mem() {
        let text = "(mem:SI (symbol_ref:DI (\"*.L0\") [flags 0x182]) [8 MEM <int> [(int *)p]+0 S4 A32])";
        assert_eq!(parse(text).unwrap().0.operands[0].attributes, "[flags 0x182]");
    }

    #[test]
    fn repeats_and_lists_are_laid_out() {
        let vector = parse("(const_vector:V4SI [\n (const_int 0 [0]) repeated x4\n ])").unwrap().0;
        assert_eq!(vector.operands[0].operands.len(), 4);
        let long = "(expr_list (use (pc)) ".repeat(200) + "(nil)" + &")".repeat(200);
        assert_eq!(parse(&long).unwrap().0.operands.len(), 200);
        assert!(parse(&("(neg ".repeat(200) + &")".repeat(200))).is_none());
    }
}
