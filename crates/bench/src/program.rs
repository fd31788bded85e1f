//! Functions for regalloc2, of a chosen size and number of live values: straight code, diamonds, loops and calls.

use fastrand::Rng;
use itertools::Itertools;
use regalloc2::{Block, Function, Inst, InstRange, MachineEnv, Operand, PReg, PRegSet, RegClass, VReg};

const REGISTERS: usize = 16;
/// How many of the live values one diamond or loop changes.
const CHANGED: usize = 4;

#[derive(Default)]
struct BasicBlock {
    first: usize,
    end: usize,
    parameters: Vec<VReg>,
    arguments: Vec<VReg>,
    successors: Vec<Block>,
    predecessors: Vec<Block>,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Plain,
    Call,
    Branch,
    Return,
}

pub struct Program {
    blocks: Vec<BasicBlock>,
    code: Vec<(Kind, Vec<Operand>)>,
    values: usize,
    live: Vec<VReg>,
    random: Rng,
}

fn registers(count: usize) -> PRegSet {
    (0..count).fold(PRegSet::empty(), |set, number| set.with(PReg::new(number, RegClass::Int)))
}

pub fn machine() -> MachineEnv {
    MachineEnv {
        preferred_regs_by_class: [registers(REGISTERS), PRegSet::empty(), PRegSet::empty()],
        non_preferred_regs_by_class: [PRegSet::empty(); 3],
        scratch_by_class: [None; 3],
        fixed_stack_slots: Vec::new(),
    }
}

impl Program {
    /// Each live value is defined at the start and used at the end, so 200 of them make at least 300 instructions.
    pub fn new(instructions: usize, live: usize) -> Self {
        let blocks = vec![BasicBlock::default()];
        let mut program = Self { blocks, code: Vec::new(), values: 0, live: Vec::new(), random: Rng::with_seed(1) };
        program.live = (0..live).map(|_| program.fresh()).collect();
        program.code.extend(program.live.iter().map(|&value| (Kind::Plain, vec![Operand::reg_def(value)])));
        while program.blocks.len() == 1 || program.code.len() + live / 2 < instructions {
            let changed = program.random.choose_multiple(0..live, CHANGED);
            program.straight(&changed);
            if program.random.u8(..3) == 0 { program.repeat(&changed) } else { program.diamond(&changed) }
        }
        program.code.extend(
            program.live.chunks(2).map(|pair| (Kind::Plain, pair.iter().copied().map(Operand::reg_use).collect())),
        );
        program.code.push((Kind::Return, Vec::new()));
        let last = program.blocks.len() - 1;
        program.blocks[last].end = program.code.len();
        for from in 0..=last {
            for to in program.blocks[from].successors.clone() {
                program.blocks[to.index()].predecessors.push(Block::new(from));
            }
        }
        program
    }

    fn fresh(&mut self) -> VReg {
        self.values += 1;
        VReg::new(self.values - 1, RegClass::Int)
    }

    fn any(&mut self) -> VReg {
        self.live[self.random.usize(..self.live.len())]
    }

    fn straight(&mut self, changed: &[usize]) {
        for _ in 0..self.random.usize(4..16) {
            let (index, result) = (changed[self.random.usize(..changed.len())], self.fresh());
            let (left, right, first) = (self.live[index], self.any(), PReg::new(0, RegClass::Int));
            self.code.push(match self.random.u8(..24) {
                0 => (Kind::Call, vec![Operand::reg_fixed_def(result, first), Operand::reg_fixed_use(left, first)]),
                1..8 => (
                    Kind::Plain,
                    vec![Operand::reg_reuse_def(result, 1), Operand::reg_use(left), Operand::any_use(right)],
                ),
                _ => (Kind::Plain, vec![Operand::reg_def(result), Operand::reg_use(left), Operand::reg_use(right)]),
            });
            self.live[index] = result;
        }
    }

    /// Ends the block, with successors at these distances from it, and starts the next.
    fn branch(&mut self, distances: &[isize], passed: &[usize]) {
        let condition = (distances.len() > 1).then(|| Operand::reg_use(self.any()));
        self.code.push((Kind::Branch, condition.into_iter().collect()));
        let (current, end) = (self.blocks.len() - 1, self.code.len());
        let block = &mut self.blocks[current];
        block.end = end;
        block.successors =
            distances.iter().map(|&distance| Block::new(current.wrapping_add_signed(distance))).collect();
        block.arguments = passed.iter().map(|&index| self.live[index]).collect();
        self.blocks.push(BasicBlock { first: end, ..BasicBlock::default() });
    }

    fn receive(&mut self, changed: &[usize]) {
        let parameters = changed.iter().map(|_| self.fresh()).collect_vec();
        changed.iter().zip(&parameters).for_each(|(&index, &parameter)| self.live[index] = parameter);
        let current = self.blocks.len() - 1;
        self.blocks[current].parameters = parameters;
    }

    fn diamond(&mut self, changed: &[usize]) {
        self.branch(&[1, 2], &[]);
        let above = self.live.clone();
        for distance in [2, 1] {
            self.live.clone_from(&above);
            self.straight(changed);
            self.branch(&[distance], changed);
        }
        self.receive(changed);
    }

    fn repeat(&mut self, changed: &[usize]) {
        self.branch(&[1], changed);
        self.receive(changed);
        self.straight(changed);
        self.branch(&[1, 2], &[]);
        self.branch(&[-1], changed);
    }
}

impl Function for Program {
    fn num_insts(&self) -> usize {
        self.code.len()
    }

    fn num_blocks(&self) -> usize {
        self.blocks.len()
    }

    fn entry_block(&self) -> Block {
        Block::new(0)
    }

    fn block_insns(&self, block: Block) -> InstRange {
        let block = &self.blocks[block.index()];
        InstRange::new(Inst::new(block.first), Inst::new(block.end))
    }

    fn block_succs(&self, block: Block) -> &[Block] {
        &self.blocks[block.index()].successors
    }

    fn block_preds(&self, block: Block) -> &[Block] {
        &self.blocks[block.index()].predecessors
    }

    fn block_params(&self, block: Block) -> &[VReg] {
        &self.blocks[block.index()].parameters
    }

    fn is_ret(&self, inst: Inst) -> bool {
        self.code[inst.index()].0 == Kind::Return
    }

    fn is_branch(&self, inst: Inst) -> bool {
        self.code[inst.index()].0 == Kind::Branch
    }

    fn branch_blockparams(&self, block: Block, _: Inst, _: usize) -> &[VReg] {
        &self.blocks[block.index()].arguments
    }

    fn inst_operands(&self, inst: Inst) -> &[Operand] {
        &self.code[inst.index()].1
    }

    fn inst_clobbers(&self, inst: Inst) -> PRegSet {
        let mut clobbers = registers(if self.code[inst.index()].0 == Kind::Call { REGISTERS / 2 } else { 0 });
        clobbers.remove(PReg::new(0, RegClass::Int));
        clobbers
    }

    fn num_vregs(&self) -> usize {
        self.values
    }

    fn spillslot_size(&self, _: RegClass) -> usize {
        1
    }
}
