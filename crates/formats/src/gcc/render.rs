//! An instruction in one short line, much as GCC's `-slim` dumps have it.

use super::listing::Insn;
use super::rtl::{self, Rtx};
use super::target::Target;
use super::{constants, storage};
use itertools::Itertools;
use rustc_hash::FxHashMap;

#[rustfmt::skip]
const INFIX: [(&str, &str); 22] = [
    ("plus", "+"), ("minus", "-"), ("mult", "*"), ("div", "/"), ("mod", "%"), ("and", "&"), ("ior", "|"), ("xor", "^"),
    ("ashift", "<<"), ("ashiftrt", ">>"), ("lshiftrt", "0>>"), ("eq", "=="), ("ne", "!="), ("lt", "<"), ("le", "<="),
    ("gt", ">"), ("ge", ">="), ("ltu", "<u"), ("leu", "<=u"), ("gtu", ">u"), ("geu", ">=u"), ("udiv", "/u"),
];
#[rustfmt::skip]
const SHORT: [(&str, &str); 6] = [
    ("compare", "cmp"), ("zero_extend", "zxn"), ("sign_extend", "sxn"), ("zero_extract", "zxt"), ("sign_extract", "sxt"),
    ("strict_low_part", "low"),
];

pub struct Renderer<'r> {
    pub target: &'r Target,
    /// Of the `mem`s that are slots, by where their RTL is.
    pub slots: &'r FxHashMap<usize, String>,
}

fn is_infix(rtx: &Rtx) -> bool {
    rtx.code == "if_then_else" || INFIX.iter().any(|(code, _)| *code == rtx.code)
}

impl Renderer<'_> {
    pub fn insn(&self, insn: &Insn) -> String {
        let is_shown = |part: &&Rtx| match (part.code, part.operands.first()) {
            ("clobber", Some(what)) => what.code != "scratch" && !what.mode.starts_with("CC"),
            ("use", Some(what)) => what.code != "const_int",
            _ => true,
        };
        let mut parts = insn.pattern().parts().iter().filter(is_shown).map(|part| self.rtx(part)).collect_vec();
        if parts.is_empty() {
            parts.push(self.rtx(insn.pattern()));
        }
        let is_argument = |entry: &&Rtx| entry.code == "use" && entry.operands.iter().all(|it| it.code == "reg");
        let arguments =
            insn.usage().filter(is_argument).flat_map(|entry| &entry.operands).map(|it| self.rtx(it)).join(", ");
        if !arguments.is_empty() {
            parts[0] += &format!(" with {arguments}");
        }
        parts.join("; ")
    }

    fn list(&self, operands: &[Rtx]) -> String {
        operands.iter().map(|operand| self.rtx(operand)).join(", ")
    }

    fn operand(&self, rtx: &Rtx) -> String {
        if is_infix(rtx) { format!("({})", self.rtx(rtx)) } else { self.rtx(rtx) }
    }

    fn rtx(&self, rtx: &Rtx) -> String {
        if let Some(slot) = self.slots.get(&std::ptr::from_ref(rtx).addr()) {
            return slot.clone();
        }
        match (rtx.code, &rtx.operands[..]) {
            ("reg", _) if storage::is_pseudo(rtx) => storage::pseudo_name(rtx),
            ("reg", _) => storage::hard_name(self.target, rtx.id().unwrap_or(0), rtx.word(1)),
            ("symbol_ref", _) => format!("@{}", constants::text(rtx)),
            ("label_ref" | "const_int" | "const_wide_int" | "const_double" | "const_vector", _) => constants::text(rtx),
            ("mem", [address]) => format!("[{}]", self.rtx(address)),
            ("subreg", [inner]) => format!("{}#{}", self.operand(inner), rtx.word(0)),
            ("const", [inner]) => self.rtx(inner),
            ("set", [to, from]) if to.code == "pc" => format!("jump {}", self.rtx(from)),
            ("set", [to, from]) if to.mode.is_empty() => format!("{} = {}", self.rtx(to), self.rtx(from)),
            ("set", [to, from]) => format!("{}:{} = {}", self.rtx(to), to.mode, self.rtx(from)),
            ("use" | "clobber", [what]) => format!("{} {}", rtx.code, self.rtx(what)),
            ("call", [callee, ..]) => format!("call {}", self.list(&callee.operands)),
            ("if_then_else", [test, yes, no]) if no.code == "pc" => format!("{} if {}", self.rtx(yes), self.rtx(test)),
            ("if_then_else", [test, yes, no]) => {
                format!("{} ? {} : {}", self.operand(test), self.operand(yes), self.operand(no))
            }
            ("plus", [left, right]) if right.code == "const_int" && right.word(0).starts_with('-') => {
                format!("{} - {}", self.rtx(left), &right.word(0)[1..])
            }
            ("asm_operands", [inputs, ..]) => format!("asm {:?}({})", rtx.word(1), self.list(&inputs.operands)),
            ("unspec" | "unspec_volatile", inputs) => format!("{}({})", rtx.word(0), self.list(inputs)),
            (rtl::VECTOR, elements) => self.list(elements),
            (code, []) => code.into(),
            (code, operands) => match (INFIX.iter().find(|(known, _)| *known == code), operands) {
                (Some((_, "+")), [left, right]) if left.code == "plus" => {
                    format!("{} + {}", self.rtx(left), self.operand(right))
                }
                (Some((_, sign)), [left, right]) => format!("{} {sign} {}", self.operand(left), self.operand(right)),
                _ => {
                    let name = SHORT.iter().find(|(known, _)| *known == code).map_or(code, |(_, short)| short);
                    format!("{name}({})", self.list(operands))
                }
            },
        }
    }
}
