//! Checks an allocation in the types of regalloc2 0.15.
//!
//! ```
//! # use arbitrary::{Arbitrary, Unstructured};
//! # use regalloc2::fuzzing::func::{Func, machine_env};
//! # let (function, env) = (Func::arbitrary(&mut Unstructured::new(&[7; 500])).unwrap(), machine_env());
//! let output = regalloc2::run(&function, &env, &Default::default()).unwrap();
//!
//! let report = regscope::regalloc2::check(&function, &env, &output);
//! if report.verdict != regscope::Verdict::Valid {
//!     let link = regscope::regalloc2::link(&function, &env, &output, "http://127.0.0.1:8080/");
//!     panic!("{}\n{link}", report.findings[0].message);
//! }
//! ```

use crate::FunctionReport;
use regalloc2::{
    Allocation, Block, Edit, Function, InstOrEdit, MachineEnv, OperandConstraint, OperandKind, OperandPos, Output,
    PReg, PRegSet, RegClass,
};
use regscope_formats::regalloc2::program::{
    self, Action, Constraint, Item, Location, Machine, Program, Register, RegisterSet, Successor,
};
use regscope_formats::{Unit, print_ra};
use regscope_view::Draft;

const NAME: &str = "function";

/// A finding's lines are those of the function's `.ra` text, which [`link`] opens.
///
/// # Panics
/// If `output` is not for a function of this shape, as regalloc2's own accessors do.
pub fn check(function: &impl Function, env: &MachineEnv, output: &Output) -> FunctionReport {
    let bare = outline(function, env)
        .lower_bare(function.num_vregs(), function.num_blocks(), |index| block(function, output, Block::new(index)));
    if regscope_core::is_valid(&bare) {
        return FunctionReport::valid(bare, "regalloc2");
    }
    let mut report = FunctionReport::check(&unit(function, env, output)).expect("printed text reads back");
    report.format = "regalloc2".into();
    report
}

/// A link that opens the allocation in the copy of the page at `page`.
pub fn link(function: &impl Function, env: &MachineEnv, output: &Output, page: &str) -> String {
    regscope_view::link::url(page, &unit(function, env, output), &Default::default())
}

fn unit(function: &impl Function, env: &MachineEnv, output: &Output) -> Unit {
    let blocks = (0..function.num_blocks()).map(|index| block(function, output, Block::new(index)));
    let program = Program { blocks: blocks.collect(), ..outline(function, env) };
    Draft::of_ra(NAME, print_ra(&program.lower())).read().expect("printed text reads back")
}

fn register(register: PReg) -> Register {
    Register { class: register.class() as u8, number: register.hw_enc() as u8 }
}

fn location(allocation: Allocation) -> Location {
    let slot = allocation.as_stack().map_or(Location::None, |slot| Location::Slot(slot.index() as u32));
    allocation.as_reg().map_or(slot, |held| Location::Register(register(held)))
}

#[inline]
fn operand((operand, allocation): (&regalloc2::Operand, &Allocation)) -> program::Operand {
    program::Operand {
        vreg: operand.as_fixed_nonallocatable().is_none().then(|| operand.vreg().vreg() as u32),
        class: operand.class() as u8,
        is_def: operand.kind() == OperandKind::Def,
        is_late: operand.pos() == OperandPos::Late,
        constraint: match operand.constraint() {
            OperandConstraint::Any => Constraint::Any,
            OperandConstraint::Reg => Constraint::Register,
            OperandConstraint::Stack => Constraint::Stack,
            OperandConstraint::FixedReg(fixed) => Constraint::Fixed(register(fixed)),
            OperandConstraint::Reuse(index) => Constraint::Reuse(index),
            OperandConstraint::Limit(limit) => Constraint::Limit(limit),
        },
        location: location(*allocation),
    }
}

#[inline]
fn instruction(function: &impl Function, output: &Output, inst: regalloc2::Inst) -> Action<'static> {
    let opcode = if function.is_branch(inst) {
        "br"
    } else if function.is_ret(inst) {
        "ret"
    } else {
        "op"
    };
    let mut operands = program::Operands::new();
    for pair in function.inst_operands(inst).iter().zip(output.inst_allocs(inst)) {
        operands.push(operand(pair));
    }
    let clobbered = function.inst_clobbers(inst);
    let clobbers =
        if clobbered == PRegSet::empty() { Vec::new() } else { clobbered.into_iter().map(register).collect() };
    Action::Instruction { opcode, is_terminator: opcode != "op", operands, clobbers }
}

fn block(function: &impl Function, output: &Output, block: Block) -> program::Block<'static> {
    let code = function.block_insns(block);
    let mut next = code.first().index();
    let mut items = Vec::with_capacity(2 * code.len());
    for item in output.block_insts_and_edits(function, block) {
        match item {
            InstOrEdit::Edit(&Edit::Move { from, to }) => {
                let action = Action::Move { is_after: false, from: location(from), to: location(to) };
                items.push(Item { line: Default::default(), index: next, action });
            }
            InstOrEdit::Inst(inst) => {
                next = inst.index() + 1;
                items.push(Item {
                    line: Default::default(),
                    index: inst.index(),
                    action: instruction(function, output, inst),
                });
            }
        }
    }
    let successors = function.block_succs(block).iter().enumerate().map(|(index, &to)| {
        let passed =
            if function.is_branch(code.last()) { function.branch_blockparams(block, code.last(), index) } else { &[] };
        let pairs = function
            .block_params(to)
            .iter()
            .zip(passed)
            .map(|(parameter, argument)| (parameter.vreg() as u32, argument.vreg() as u32));
        Successor { block: to.index(), arguments: pairs.collect() }
    });
    program::Block { line: Default::default(), items, successors: successors.collect() }
}

/// A program with no blocks.
fn outline(function: &impl Function, env: &MachineEnv) -> Program<'static> {
    // A compiler may refuse to give the size of a class that its machine lacks.
    let width = |class: RegClass| {
        let mut registers = env.preferred_regs_by_class[class as usize]
            .into_iter()
            .chain(env.non_preferred_regs_by_class[class as usize]);
        registers.next().map_or(1, |_| function.spillslot_size(class).max(1) as u32)
    };
    let by_class = env.preferred_regs_by_class.into_iter().chain(env.non_preferred_regs_by_class).flatten();
    let mut allocatable = RegisterSet::default();
    for preg in by_class.chain(env.scratch_by_class.into_iter().flatten()).chain(env.fixed_stack_slots.iter().copied())
    {
        allocatable.insert(register(preg));
    }
    let machine = Machine {
        reserved: allocatable.complement(),
        target: None,
        slot_widths: Some([RegClass::Int, RegClass::Float, RegClass::Vector].map(width)),
        names_wide_slots_by_last: function.multi_spillslot_named_by_last_slot(),
        stack_registers: env.fixed_stack_slots.iter().copied().map(register).collect(),
    };
    Program {
        name: NAME.into(),
        line: Default::default(),
        machine,
        entry: function.entry_block().index(),
        blocks: Vec::new(),
    }
}
