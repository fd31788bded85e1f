//! The rules that a function can break. Their names appear in JSON, so they never change.

use crate::Verdict;
use std::borrow::Cow;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rule {
    pub name: Cow<'static, str>,
    /// What a function that breaks the rule is, at best.
    pub verdict: Verdict,
}

impl Rule {
    pub const fn new(name: &'static str, verdict: Verdict) -> Self {
        Self { name: Cow::Borrowed(name), verdict }
    }

    /// The same rule, broken by the allocator's input rather than by its output.
    pub fn in_input(self) -> Self {
        Self { verdict: Verdict::Malformed, ..self }
    }

    /// The same rule, broken by the allocator's output where its input obeyed it.
    pub fn in_output(self) -> Self {
        Self { verdict: self.verdict.min(Verdict::Invalid), ..self }
    }
}

macro_rules! rules {
    ($($constant:ident = $name:literal, $verdict:ident;)*) => {
        $(pub const $constant: Rule = Rule::new($name, Verdict::$verdict);)*
        pub const ALL: &[Rule] = &[$($constant),*];
    };
}

rules! {
    OVERWRITTEN = "overwritten", Invalid;
    DESTROYED = "destroyed", Invalid;
    MISPLACED = "misplaced", Invalid;
    UNDEFINED = "undefined", Invalid;
    MISCOMPUTED = "miscomputed", Invalid;

    CONSTRAINT = "constraint", Invalid;
    FRAME = "frame", Invalid;
    RESERVED = "reserved", Invalid;
    UNALLOCATED = "unallocated", Invalid;
    ILLEGAL_MOVE = "illegal-move", Invalid;
    ILLEGAL_REMAT = "illegal-remat", Invalid;
    UNDEFINED_SOURCE = "undefined-source", Invalid;
    STALE_REFERENCE = "stale-reference", Invalid;
    SAFEPOINT = "safepoint", Invalid;
    POLICY = "policy", Malformed;

    CONTROL_FLOW = "control-flow", Malformed;
    OPCODE = "opcode", Malformed;
    REFERENCE = "reference", Malformed;
    OPERAND = "operand", Malformed;
    TYPE = "type", Malformed;
    PHI = "phi", Malformed;
    SSA = "ssa", Malformed;
    DOMINANCE = "dominance", Malformed;
    ORDER = "order", Malformed;
    USE_LIST = "use-list", Malformed;
    LIVE_IN = "live-in", Malformed;
    LIVENESS = "liveness", Malformed;
    LIVE_INTERVAL = "live-interval", Malformed;
    REGISTER_CLASS = "register-class", Malformed;
    TIE = "tie", Malformed;
    BUNDLE = "bundle", Malformed;
    MEMORY_OPERAND = "memory-operand", Malformed;
    INLINE_ASM = "inline-asm", Malformed;
    STATEPOINT = "statepoint", Malformed;
    CALL_FRAME = "call-frame", Malformed;
    PROPERTIES = "properties", Malformed;

    DUPLICATE_ID = "duplicate-id", Invalid;
    LOST = "lost", Invalid;
    ADDED = "added", Invalid;
    CHANGED = "changed", Invalid;
    REORDERED = "reordered", Invalid;
    REDIRECTED = "redirected", Invalid;
    ADDED_LOOP = "added-loop", Invalid;
    PARAMETERS = "parameters", Invalid;
    ALREADY_ALLOCATED = "already-allocated", Malformed;

    NOT_UNDERSTOOD = "not-understood", Inconclusive;
    MISSING_LISTING = "missing-listing", Inconclusive;
    TRUNCATED = "truncated", Inconclusive;
    LIMIT = "limit", Inconclusive;
}
