//! What the IR's opcodes and types are.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Data,
    /// On the control chain, and data too where it has a type.
    Memory,
    Guard,
    BlockStart,
    BlockEnd,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    Data,
    Control,
    /// The node that a PHI, PI, PARAM or VAR is pinned to.
    Pin,
    /// What a division must not be moved above. It is optional.
    Guard,
}

#[derive(Clone, Copy, Debug)]
pub struct Op {
    pub class: Class,
    /// The operands that are edges of the graph. Numbers, names and links may follow them.
    inputs: &'static [Input],
    /// Where `/count` repeats the last input, the count that is not printed.
    usual_count: Option<usize>,
}

impl Op {
    pub fn named(opcode: &str) -> Option<Self> {
        use Input::{Control, Data, Guard, Pin};
        let (class, inputs, usual_count): (_, &[Input], _) = match opcode.strip_suffix("_v").unwrap_or(opcode) {
            "FRAME_ADDR" => (Class::Data, &[], None),
            "NEG" | "ABS" | "SEXT" | "ZEXT" | "TRUNC" | "BITCAST" | "INT2FP" | "FP2INT" | "FP2FP" | "PROTO"
            | "OVERFLOW" | "NOT" | "BSWAP" | "CTPOP" | "CTLZ" | "CTTZ" | "VADDR" | "COPY" | "ARGVAL" => {
                (Class::Data, &[Data], None)
            }
            "EQ" | "NE" | "LT" | "GE" | "LE" | "GT" | "ULT" | "UGE" | "ULE" | "UGT" | "ORDERED" | "UNORDERED"
            | "ADD" | "SUB" | "MUL" | "ADD_OV" | "SUB_OV" | "MUL_OV" | "OR" | "AND" | "XOR" | "SHL" | "SHR" | "SAR"
            | "ROL" | "ROR" | "MIN" | "MAX" => (Class::Data, &[Data, Data], None),
            "DIV" | "MOD" => (Class::Data, &[Data, Data, Guard], None),
            "COND" => (Class::Data, &[Data, Data, Data], None),
            "PHI" => (Class::Data, &[Pin, Data], Some(2)),
            "PI" => (Class::Data, &[Pin, Data], None),
            "PARAM" | "VAR" => (Class::Data, &[Pin], None),
            "CALL" | "TAILCALL" | "ASM" => (Class::Memory, &[Control, Data, Data], Some(0)),
            "SNAPSHOT" => (Class::Memory, &[Control, Data], Some(0)),
            "BLOCK_BEGIN" | "RLOAD" | "TLS" | "TRAP" | "ASM_OUT" => (Class::Memory, &[Control], None),
            "ALLOCA" | "AFREE" | "BLOCK_END" | "VLOAD" | "RSTORE" | "LOAD" | "VA_START" | "VA_END" | "VA_ARG"
            | "EXITCALL" => (Class::Memory, &[Control, Data], None),
            "VSTORE" | "STORE" | "VA_COPY" => (Class::Memory, &[Control, Data, Data], None),
            "GUARD" | "GUARD_NOT" => (Class::Guard, &[Control, Data, Data], None),
            "START" => (Class::BlockStart, &[], None),
            "ENTRY" | "BEGIN" | "IF_TRUE" | "IF_FALSE" | "CASE_DEFAULT" => (Class::BlockStart, &[Control], None),
            "CASE_VAL" => (Class::BlockStart, &[Control, Data], None),
            "CASE_RANGE" => (Class::BlockStart, &[Control, Data, Data], None),
            "MERGE" | "LOOP_BEGIN" => (Class::BlockStart, &[Control], Some(2)),
            "END" | "LOOP_END" | "UNREACHABLE" | "ASM_GOTO" => (Class::BlockEnd, &[Control], None),
            "IF" | "SWITCH" | "IGOTO" | "IJMP" | "RETURN" => (Class::BlockEnd, &[Control, Data], None),
            _ => return None,
        };
        Some(Self { class, inputs, usual_count })
    }

    pub fn is_variadic(self) -> bool {
        self.usual_count.is_some()
    }

    /// How many operands are edges, in a node with this `/count` that lists `listed` operands.
    pub fn input_count(self, count: Option<usize>, listed: usize) -> usize {
        match (self.usual_count, count) {
            (None, _) => self.inputs.len(),
            (Some(_), Some(count)) => self.inputs.len() - 1 + count,
            (Some(usual), None) => (self.inputs.len() - 1 + usual).max(listed),
        }
    }

    pub fn input(self, index: usize) -> Input {
        self.inputs[index.min(self.inputs.len() - 1)]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Type {
    pub name: &'static str,
    pub size: u32,
}

impl Type {
    pub const VOID: Self = Self { name: "void", size: 0 };

    pub fn named(name: &str) -> Option<Self> {
        const TYPES: [(u32, &[&str]); 5] = [
            (0, &["void"]),
            (1, &["bool", "char", "int8_t", "uint8_t"]),
            (2, &["int16_t", "uint16_t"]),
            (4, &["int32_t", "uint32_t", "float"]),
            (8, &["int64_t", "uint64_t", "uintptr_t", "double"]),
        ];
        TYPES.iter().find_map(|&(size, names)| Some(Self { name: names.iter().find(|known| **known == name)?, size }))
    }

    pub fn is_float(self) -> bool {
        matches!(self.name, "float" | "double")
    }

    pub fn is_address(self) -> bool {
        self.name == "uintptr_t"
    }

    /// Whether it can stand for an address, where those have `size` bytes.
    pub fn fits_address(self, size: u32) -> bool {
        self.is_address() || (!self.is_float() && self.size == size)
    }
}
