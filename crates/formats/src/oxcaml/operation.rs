//! What an instruction is, told from its skeleton. Describes the printers of OxCaml 5.4.0+ox and 5.2.0+ox.

use super::class::Class;
use super::instruction::Instruction;
use super::operand::Location;

pub(super) struct Operation {
    pub class: Class,
    /// The first C argument register is read, though it is not printed.
    pub has_hidden_argument: bool,
    /// Only the first argument is printed.
    pub hides_address: bool,
}

const INTEGER_COMPARISONS: &[&str] =
    &["==", "!=", "==s", "!=s", "==u", "!=u", "<s", "<=s", ">s", ">=s", "<u", "<=u", ">u", ">=u"];
const FLOAT_COMPARISONS: &[&str] = &["==", "!=", "<", "<=", ">", ">=", "!<", "!<=", "!>", "!>="];
const ARITHMETIC: &[&str] = &[
    "+", "-", "*", "*u", "&", "|", "^", "<<", ">>", ">>u", ">>s", "+.", "-.", "*.", "/.", "+f", "-f", "*f", "/f",
    "+f32", "-f32", "*f32", "/f32",
];
const WIDE_CHUNKS: &[&str] = &["int", "val", "float64", "aligned", "unaligned", "mask", ""];
const NARROW_CHUNKS: &[&str] = &["signed", "unsigned", "float32", "lock"];
/// First words of operations that destroy nothing.
const PLAIN: &[&str] = &[
    "if",
    "return",
    "Return",
    "raise",
    "Raise",
    "reraise",
    "Reraise",
    "raise_notrace",
    "Raise_notrace",
    "tailcall",
    "probe",
    "probe_is_enabled",
    "holds",
    "offset",
    "beginregion",
    "endregion",
    "dls_get",
    "tls_get",
    "domain_index",
    "thread_self_id",
    "reloadretaddr",
    "reload",
    "poptrap",
    "pop",
    "epilogue",
    "pause",
    "opaque",
    "csel",
    "neg",
    "abs",
    "clz",
    "ctz",
    "sqrtf",
    "bswap_16",
    "bswap_32",
    "bswap_64",
    "bswap16",
    "bswap32",
    "bswap64",
    "sextend32",
    "zextend32",
    "move32",
    "packf32",
    "lfence",
    "sfence",
    "mfence",
    "nan",
    "nans",
    "infinity",
    "infinitys",
    "neg_infinity",
    "neg_infinitys",
];

impl Operation {
    /// `located` gives the operands' locations, and `typed` their registers if it has them.
    /// `None` if it is not understood.
    pub fn recognise(located: &Instruction, typed: Option<&Instruction>) -> Option<Self> {
        let body = located.body();
        let first = body.split([' ', '[']).next().unwrap_or_default();
        let is_float = |instruction: &Instruction| {
            instruction.operands.iter().any(|operand| operand.variable.is_some_and(|variable| variable.is_float))
        };
        let passes_on_stack = located
            .operands
            .iter()
            .filter_map(|operand| operand.place)
            .any(|place| matches!(place.location, Location::Passing("arg", _)));
        let is_store = located.result_count == 0;
        let class = match first {
            "_" if body == "_" && located.result_count == 1 => Class::Move,
            "_" if (body == "_ (spill)" || body == "_ (reload)") && located.result_count == 1 => Class::Spill,
            "_" => binary(body, typed.is_some_and(is_float))?,
            "goto" => Class::Goto,
            "prologue" => Class::Prologue,
            "call" => Class::Call,
            "extcall" if !body.contains(" (noalloc)") || passes_on_stack => Class::Call,
            "extcall" | "Invalid" | "call_no_return" | "Call_no_return" => Class::CCall,
            "switch" => Class::Switch,
            "rdtsc" | "rdpmc" => Class::Counter,
            "alloc" | "alloc_local" | "poll" | "(far)" => Class::Allocate,
            "pushtrap" | "push" => Class::PushTrap,
            "popcnt" => Class::PopCount,
            "vzeroall" => Class::ZeroVectors,
            "prefetch" | "cldemote" => Class::Memory { narrow: false },
            "float32_as_float64" if body.contains('[') => Class::SingleAsDouble { is_store },
            _ if body.contains('[') && WIDE_CHUNKS.contains(&first) => Class::Memory { narrow: false },
            _ if body.contains('[') && NARROW_CHUNKS.contains(&first) => Class::Memory { narrow: true },
            _ if first.contains("->scalar") || first.starts_with("scalar->") => Class::LaneCast,
            _ if first.contains("->") || body.split(' ').nth(1) == Some("as") || PLAIN.contains(&first) => Class::Plain,
            _ if is_constant(first)
                || first.starts_with("signext")
                || first.starts_with("(")
                || first.starts_with("-(")
                || first == "-f" =>
            {
                Class::Plain
            }
            _ if first.contains("cmpestr") || first.contains("cmpistr") => {
                Class::StringCompare { gives_mask: first.ends_with('m') }
            }
            // Any other SIMD instruction prints its results, which are all that it destroys.
            _ if typed.is_some_and(is_float) && first.starts_with(char::is_alphabetic) => Class::Plain,
            _ if SCALAR_EXTENSIONS.iter().any(|name| first.starts_with(name)) => Class::Plain,
            _ => return None,
        };
        Some(Self {
            class,
            has_hidden_argument: first == "Invalid",
            hides_address: matches!(first, "prefetch" | "cldemote"),
        })
    }
}

/// Instructions on integer registers that the compiler groups with its SIMD ones.
const SCALAR_EXTENSIONS: &[&str] = &[
    "pdep", "pext", "andn", "bextr", "blsi", "blsmsk", "blsr", "bzhi", "lzcnt", "tzcnt", "mulx", "rorx", "sarx",
    "shlx", "shrx", "crc32", "popcnt",
];

fn binary(body: &str, is_float: bool) -> Option<Class> {
    let mut words = body.split(' ').skip(1);
    let (operator, right) = (words.next()?, words.next()?);
    Some(match operator {
        _ if is_float && FLOAT_COMPARISONS.contains(&operator) => Class::Plain,
        _ if INTEGER_COMPARISONS.contains(&operator) => Class::IntegerCompare,
        "div" | "divu" | "mod" | "modu" => Class::Divide,
        "*h" | "*hu" if right == "_" => Class::MultiplyHigh,
        "*h" | "*hu" => Class::Plain,
        _ if ARITHMETIC.contains(&operator) && right.contains('[') => {
            Class::Memory { narrow: operator.ends_with("32") }
        }
        _ if ARITHMETIC.contains(&operator) || FLOAT_COMPARISONS.contains(&operator) => Class::Plain,
        _ => return None,
    })
}

fn is_constant(word: &str) -> bool {
    let is_vector = word.len() >= 16 && word.chars().all(|c| c.is_ascii_hexdigit() || c == ':');
    word.starts_with('"') || is_vector || word.trim_start_matches('-').starts_with(|first: char| first.is_ascii_digit())
}
