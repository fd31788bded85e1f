//! The rules on an allocated listing's registers that the equations cannot see: which exist, their classes, and how
//! much of a value each spill, fill and copy carries. Describes `IR.json` and the Arm64 emitter of FEX-2405 to
//! FEX-2608.

use super::guest::{self, Guest};
use super::region::{Argument, Class, Era, Node, Region, Register};
use super::verify::written_operands;
use regscope_core::ir::Line;
use regscope_core::{Fragment, Phrase, Rule, phrase, rule};
use rustc_hash::FxHashMap;

pub type Diagnostic = (Line, Rule, Phrase);

/// How the opcodes start whose result is a vector or a float. The exceptions are in [`INTEGER_RESULTS`].
const VECTOR_PREFIXES: &[&str] = &[
    "V",
    "F64",
    "F80",
    "Float_From",
    "Float_FToF",
    "LoadNamedVector",
    "LoadMemX87",
    "PCLMUL",
    "NZCVSelectV",
    "AllocateFPR",
];
#[rustfmt::skip]
const INTEGER_RESULTS: &[&str] = &[
    "VExtractToGPR", "VPCMPISTRX", "VPCMPESTRX", "ValidateCode", "F80Cmp", "F80CmpValue", "F80CmpStack", "F80CVTInt",
    "F80StackTest", "Float_ToGPR_S", "Float_ToGPR_ZS", "Constant", "EntrypointOffset", "Copy", "RMWHandle", "Swap1", "Swap2",
    "LoadPF", "LoadAF", "LoadNZCV", "LoadDF", "ProcessorID", "GetRoundingMode", "PushRoundingMode", "RDRAND", "CycleCounter",
    "FormContextAddress", "Neg", "Not", "Popcount", "FindLSB", "FindMSB", "FindTrailingZeroes", "CountLeadingZeroes", "Rev",
    "Rbit", "Parity", "AdcZero", "AdcZeroWithFlags", "Bfe", "Sbfe", "Bfi", "Bfxil", "MaskGenerateFromBitWidth", "Push",
    "AtomicSwap", "AtomicFetchAdd", "AtomicFetchSub", "AtomicFetchAnd", "AtomicFetchCLR", "AtomicFetchOr", "AtomicFetchXor",
    "AtomicFetchNeg", "Add", "Adc", "Sbb", "AddShift", "AddWithFlags", "AdcWithFlags", "SbbWithFlags", "Sub", "SubShift",
    "SubWithFlags", "Or", "Orlshl", "Orlshr", "Ornror", "Xor", "XorShift", "XornShift", "And", "AndShift", "AndWithFlags",
    "Andn", "Lshl", "Lshr", "Ashr", "Ror", "Mul", "UMul", "UMull", "SMull", "MulH", "UMulH", "Div", "UDiv", "Rem", "URem",
    "LDiv", "LUDiv", "LRem", "LURem", "Select", "NZCVSelect", "NZCVSelectIncrement", "Extr", "PDep", "PExt", "CRC32", "CAS",
    "ShiftFlags", "MemSet", "Syscall", "InlineSyscall", "CPUID", "XGetBV", "CASPair", "CreateElementPair", "ExtractElementPair",
];

/// `before` is the allocator's input, where the listing's operands do not name their values.
pub fn check(before: Option<&Region>, after: &Region) -> Vec<Diagnostic> {
    let guest = Guest::infer(before.unwrap_or(after), after, after.era() == Era::Bare);
    let mut diagnostics = missing_registers(before, after);
    for node in after.nodes() {
        diagnostics.extend(wrong_class(node, guest));
    }
    diagnostics.extend(narrow_moves(before, after, guest));
    if after.era() == Era::Named {
        diagnostics.extend(after.blocks.iter().flat_map(|block| stolen_guest_registers(&block.nodes, guest)));
    }
    diagnostics
}

fn place(register: Register) -> Fragment {
    Fragment::Location(register.to_string())
}

/// The host's other registers are the emitter's. How many are left depends on the guest's width and on the release.
fn missing_registers(before: Option<&Region>, after: &Region) -> Vec<Diagnostic> {
    let nodes = || before.into_iter().chain([after]).flat_map(Region::nodes);
    let has = |test: fn(&Node) -> bool| nodes().any(test);
    let is_64_bits = after.address > u32::MAX.into()
        || has(|node| node.opcode == "LoadRegister" && node.class_word() == Some(false) && node.size == 8)
        || has(|node| node.all_registers().any(|register| register.class == Class::GprFixed && register.number >= 10));
    let has_return_stack = has(|node| {
        node.opcode == "ExitFunction"
            && node.arguments.len() >= 4
            && !node.arguments.iter().any(|argument| matches!(argument, Argument::Word(word) if word.contains(":Tmp:")))
    });
    let has_offsets = has(|node| guest::is_load(node) && node.numbers().count() == 2);
    let has_flag_registers = has(|node| {
        (node.opcode == "CondJump" && node.arguments.len() >= 7)
            || node.all_registers().any(|register| register.class == Class::GprFixed && register.number >= 16)
    });
    let integers = match after.era() {
        _ if !is_64_bits => 15,
        Era::Bare if has_return_stack => 7,
        Era::Bare => 8,
        _ if has_flag_registers => {
            if has_offsets {
                7
            } else {
                8
            }
        }
        _ => 9,
    };
    let count = |class| match class {
        Class::Gpr => integers,
        Class::GprPair => integers / 2,
        Class::Fpr => {
            if is_64_bits {
                14
            } else {
                22
            }
        }
        Class::GprFixed => 18,
        Class::FprFixed => 16,
        Class::Unknown => u8::MAX,
    };
    let written = after.nodes().flat_map(|node| {
        let outputs = written_operands(node.opcode).filter(|_| !node.has_result).unwrap_or(0);
        node.register.into_iter().chain(node.registers().rev().take(outputs)).map(|register| (node.line, register))
    });
    let diagnostic = |(line, register): (Line, Register)| {
        (
            line,
            rule::RESERVED,
            phrase![
                place(register),
                format!(" is not one of the {} registers of its class that FEX may allocate", count(register.class))
            ],
        )
    };
    written
        .filter(|(_, register)| register.class != Class::Unknown && register.number >= count(register.class))
        .map(diagnostic)
        .collect()
}

/// With each result and each move in its class, the equations show that each operand is.
fn wrong_class(node: &Node, guest: Guest) -> Option<Diagnostic> {
    let by_opcode = if INTEGER_RESULTS.contains(&node.opcode) {
        Some(false)
    } else {
        VECTOR_PREFIXES.iter().any(|prefix| node.opcode.starts_with(prefix)).then_some(true)
    };
    let (is_vector, registers): (_, Vec<_>) = match node.opcode {
        _ if guest::is_store(node) => (guest.register(node)?.is_vector()?, node.registers().collect()),
        "Copy" | "RMWHandle" | "Swap1" | "VMov" => (by_opcode?, node.all_registers().collect()),
        "SpillRegister" => (node.class_word()?, node.registers().collect()),
        _ if node.has_result => (by_opcode.or(node.class_word())?, node.register.into_iter().collect()),
        opcode => (
            by_opcode.or(node.class_word()).unwrap_or(false),
            node.registers().rev().take(written_operands(opcode)?).collect(),
        ),
    };
    let register = registers.into_iter().find(|register| register.is_vector() == Some(!is_vector))?;
    let wanted = if is_vector { " needs a vector register, but has " } else { " needs an integer register, but has " };
    Some((node.line, rule::CONSTRAINT, phrase![Fragment::code(node.opcode), wanted, place(register)]))
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Holder {
    Value(u32),
    Register(Register),
    Slot(u128),
}

/// The allocator gives a spill, a fill and a vector copy the size of the node that made the value.
fn narrow_moves(before: Option<&Region>, after: &Region, guest: Guest) -> Vec<Diagnostic> {
    let originals: FxHashMap<u32, &Node> =
        before.into_iter().flat_map(Region::nodes).map(|node| (node.id, node)).collect();
    let (mut sizes, mut slot_classes, mut diagnostics) =
        (FxHashMap::<Holder, u32>::default(), FxHashMap::default(), Vec::new());
    let holder = |argument: &Argument| match *argument {
        Argument::Node(id, Some(_)) => Some(Holder::Value(id)),
        Argument::Register(register) => Some(Holder::Register(register)),
        _ => None,
    };
    for (index, block) in after.blocks.iter().enumerate() {
        // A guest register holds a value of the size that the block loads from it.
        let mut loaded = FxHashMap::<Holder, u32>::default();
        for load in before
            .and_then(|before| before.blocks.get(index))
            .iter()
            .flat_map(|block| &block.nodes)
            .filter(|node| guest::is_load(node))
        {
            let Some(register) = guest.register(load) else { continue };
            loaded
                .entry(Holder::Register(register))
                .and_modify(|size| *size = load.size.min(*size))
                .or_insert(load.size);
        }
        if after.era() == Era::Bare {
            sizes.clone_from(&loaded);
        }
        for node in &block.nodes {
            let (slot, is_fill) = (node.numbers().next().map(Holder::Slot), node.opcode == "FillRegister");
            let source = if is_fill { slot } else { node.arguments.iter().find_map(holder) };
            let carried = source.and_then(|source| sizes.get(&source).copied());
            let is_new_copy = node.opcode == "VMov" && before.is_some() && !originals.contains_key(&node.id);
            if (node.opcode == "SpillRegister" || is_fill || is_new_copy)
                && let Some(size) = carried.filter(|&size| node.size > 0 && node.size < size)
            {
                let message = phrase![
                    Fragment::code(node.opcode),
                    format!(" moves {} bytes of a value that has {size}", node.size)
                ];
                diagnostics.push((node.line, rule::ILLEGAL_MOVE, message));
            }
            let result = if after.era() == Era::Bare {
                node.register.map(Holder::Register)
            } else {
                Some(Holder::Value(node.id))
            };
            let (target, size) = match node.opcode {
                "SpillRegister" => {
                    slot_classes.insert(slot, node.class_word());
                    (slot, carried.filter(|&size| node.size == 0 || size <= node.size).or(Some(node.size)))
                }
                "FillRegister" => {
                    if slot_classes.get(&slot).is_some_and(|&class| {
                        class.zip(node.class_word()).is_some_and(|(spilled, filled)| spilled != filled)
                    }) && after.era() == Era::Bare
                    {
                        diagnostics.push((
                            node.line,
                            rule::ILLEGAL_MOVE,
                            phrase!["this fill is of another class than its slot's spill"],
                        ));
                    }
                    (result, carried.map(|size| size.min(node.size)))
                }
                "Copy" => (result, carried),
                "Swap1" | "Swap2" => {
                    sizes.retain(|holder, _| !matches!(holder, Holder::Register(_)));
                    (result, None)
                }
                _ if node.has_result => (result, Some(node.size)),
                _ => {
                    // Its outputs have the sizes of nodes that the allocator has deleted.
                    let outputs = written_operands(node.opcode).unwrap_or(usize::MAX);
                    for register in node.registers().rev().take(outputs) {
                        sizes.remove(&Holder::Register(register));
                    }
                    (None, None)
                }
            };
            let Some(target) = target else { continue };
            match size {
                Some(size) => sizes.insert(target, loaded.get(&target).map_or(size, |&loaded| loaded.min(size))),
                None => sizes.remove(&target),
            };
        }
    }
    diagnostics
}

/// Up to FEX-2505 a result goes straight to a guest register only on its way to a store there, which stays listed.
fn stolen_guest_registers(nodes: &[Node], guest: Guest) -> Vec<Diagnostic> {
    let (mut is_stored_next, mut diagnostics) = (FxHashMap::default(), Vec::new());
    for node in nodes.iter().rev() {
        let accessed = guest.register(node);
        if (guest::is_load(node) || guest::is_store(node)) && accessed.is_none() {
            return Vec::new();
        }
        if let Some(register) = node
            .register
            .filter(|result| result.is_fixed() && accessed != Some(*result) && node.opcode != "FillRegister")
            && is_stored_next.get(&register) != Some(&true)
        {
            let message = phrase![
                place(register),
                " holds the guest's state, and this result is not the next to be stored there"
            ];
            diagnostics.push((node.line, rule::RESERVED, message));
        }
        if let Some(register) = accessed {
            is_stored_next.insert(register, guest::is_store(node));
        }
    }
    diagnostics
}
