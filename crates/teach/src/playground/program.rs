//! A listing in regalloc2's terms, and the way back.

use itertools::Itertools;
use regalloc2::{
    Allocation, Block, Edit, Inst, InstOrEdit, InstRange, OperandConstraint, OperandKind, OperandPos, PReg, PRegSet,
    RegClass, VReg,
};
use regscope_formats::sketch::{self, Demand, Instruction, Operand, Sketch, Target};
use std::collections::{BTreeMap, BTreeSet};

fn reads(instruction: &Instruction) -> impl Iterator<Item = &Operand> {
    instruction.arguments.iter().flatten()
}

/// The values that are read, from each block's start on, before they are assigned. Its own parameters are not among them.
fn live_in<'a>(sketch: &'a Sketch, successors: &[Vec<Block>]) -> Vec<BTreeSet<&'a str>> {
    let mut live = vec![BTreeSet::new(); sketch.blocks.len()];
    loop {
        let earlier = live.clone();
        for (index, block) in sketch.blocks.iter().enumerate().rev() {
            let passed = block.successors.iter().flat_map(|to| &to.arguments).map(String::as_str);
            let mut set: BTreeSet<_> =
                successors[index].iter().flat_map(|to| &live[to.index()]).copied().chain(passed).collect();
            for instruction in block.instructions.iter().rev() {
                set.retain(|value| instruction.results.iter().all(|result| result.value != *value));
                set.extend(reads(instruction).map(|operand| operand.value.as_str()));
            }
            set.retain(|value| !block.parameters.iter().any(|parameter| parameter == value));
            live[index] = set;
        }
        if live == earlier {
            return live;
        }
    }
}

/// regalloc2 panics on demands that cannot all be met.
fn check_demands(subject: &str, operands: &[regalloc2::Operand], clobbers: PRegSet) -> Result<(), String> {
    let register = |operand: &regalloc2::Operand| match operand.constraint() {
        OperandConstraint::Reuse(input) => operands[input].constraint(),
        own => own,
    };
    for (one, other) in operands.iter().tuple_combinations() {
        let is_at_once = one.pos() == other.pos() || one.kind() == other.kind();
        let is_one_input =
            matches!(one.constraint(), OperandConstraint::Reuse(_)) && one.constraint() == other.constraint();
        match register(one) {
            _ if is_one_input => return Err(format!("{subject} has two results that reuse one argument")),
            fixed @ OperandConstraint::FixedReg(shared)
                if fixed == register(other) && is_at_once && one.vreg() != other.vreg() =>
            {
                return Err(format!("{subject} wants two values in r{} at once", shared.hw_enc()));
            }
            _ => {}
        }
    }
    let is_clobbered =
        |it: &&regalloc2::Operand| matches!(register(it), OperandConstraint::FixedReg(own) if clobbers.contains(own));
    match operands.iter().filter(|it| it.kind() == OperandKind::Def).find(is_clobbered) {
        Some(_) => Err(format!("{subject} clobbers the register that its result reuses")),
        None => Ok(()),
    }
}

/// Instruction 0 defines the parameters. The others are the sketch's, in order.
#[derive(Default)]
pub struct Program {
    ranges: Vec<InstRange>,
    successors: Vec<Vec<Block>>,
    predecessors: Vec<Vec<Block>>,
    parameters: Vec<Vec<VReg>>,
    arguments: Vec<Vec<Vec<VReg>>>,
    operands: Vec<Vec<regalloc2::Operand>>,
    clobbers: Vec<PRegSet>,
    /// For each instruction that ends a block, whether it leaves the function.
    returns: Vec<Option<bool>>,
    vregs: usize,
    registers: usize,
}

type Names<'a> = BTreeMap<&'a str, VReg>;

impl Program {
    pub fn new(sketch: &Sketch, registers: usize) -> Result<Self, String> {
        let number = |to: &Target| sketch.blocks.iter().position(|block| block.name == to.block).map(Block::new);
        let successors =
            sketch.blocks.iter().map(|block| block.successors.iter().filter_map(number).collect_vec()).collect_vec();
        let predecessors = |block| {
            (0..successors.len())
                .flat_map(|from| {
                    successors[from].iter().filter(move |to| to.index() == block).map(move |_| Block::new(from))
                })
                .collect()
        };
        let (count, live) = (successors.len(), live_in(sketch, &successors));
        if let Some(value) =
            live[0].iter().find(|&&value| sketch.parameters.iter().all(|parameter| parameter.value != value))
        {
            return Err(format!("`{value}` may be read before it is assigned"));
        }
        let mut program = Self {
            predecessors: (0..count).map(predecessors).collect(),
            parameters: vec![Vec::new(); count],
            arguments: vec![Vec::new(); count],
            successors,
            registers,
            ..Self::default()
        };
        for block in &sketch.blocks {
            let start = program.ranges.last().map_or(0, |range| range.last().index() + 1);
            let end = start + block.instructions.len() + usize::from(start == 0);
            program.ranges.push(InstRange::new(Inst::new(start), Inst::new(end)));
            program.returns.resize(end - 1, None);
            program.returns.push(Some(block.successors.is_empty()));
        }
        (program.operands, program.clobbers) =
            (vec![Vec::new(); program.returns.len()], vec![PRegSet::empty(); program.returns.len()]);

        let mut names = Names::new();
        for (index, parameter) in sketch.parameters.iter().enumerate() {
            let usual = if index < registers {
                OperandConstraint::FixedReg(PReg::new(index, RegClass::Int))
            } else {
                OperandConstraint::Any
            };
            let operand = program.operand(parameter, OperandKind::Def, usual, 0, &mut names)?;
            program.operands[0].push(operand);
        }
        check_demands("the function", &program.operands[0], PRegSet::empty())?;
        let (mut pending, mut seen) = (vec![(0, names)], BTreeSet::from([0]));
        while let Some((index, mut names)) = pending.pop() {
            program.block(&sketch.blocks[index], index, &mut names)?;
            for (to, target) in
                program.successors[index].clone().into_iter().map(Block::index).zip(&sketch.blocks[index].successors)
            {
                let passed = sketch.blocks[to]
                    .parameters
                    .iter()
                    .map(String::as_str)
                    .zip(target.arguments.iter().map(String::as_str));
                let mut inside: Names = live[to]
                    .iter()
                    .map(|&value| (value, value))
                    .chain(passed)
                    .map(|(name, source)| (name, names[source]))
                    .collect();
                let is_join = program.predecessors[to].len() > 1;
                program.arguments[index].push(inside.values().copied().filter(|_| is_join).collect());
                if seen.insert(to) {
                    inside.values_mut().filter(|_| is_join).for_each(|vreg| *vreg = program.fresh());
                    program.parameters[to] = inside.values().copied().filter(|_| is_join).collect();
                    pending.push((to, inside));
                }
            }
        }
        match (0..count).find(|block| !seen.contains(block)) {
            Some(block) => Err(format!("nothing leads to `{}`", sketch.blocks[block].name)),
            None => Ok(program),
        }
    }

    fn fresh(&mut self) -> VReg {
        self.vregs += 1;
        VReg::new(self.vregs - 1, RegClass::Int)
    }

    fn register(&self, name: &str) -> Result<PReg, String> {
        let number =
            name.strip_prefix('r').and_then(|number| number.parse().ok()).filter(|&number| number < self.registers);
        number
            .map(|number| PReg::new(number, RegClass::Int))
            .ok_or_else(|| format!("there is no register {name}: they are r0 to r{}", self.registers - 1))
    }

    /// `inputs` is how many the instruction has, which come first among its operands.
    fn operand<'a>(
        &mut self,
        operand: &'a Operand,
        kind: OperandKind,
        usual: OperandConstraint,
        inputs: usize,
        names: &mut Names<'a>,
    ) -> Result<regalloc2::Operand, String> {
        let mut constraint =
            operand.location.as_ref().map_or(Ok(usual), |name| self.register(name).map(OperandConstraint::FixedReg))?;
        for demand in &operand.demands {
            constraint = match demand {
                Demand::Stack => return Err("regalloc2's usual allocator has no {stack}".into()),
                Demand::Fixed(name) => OperandConstraint::FixedReg(self.register(name)?),
                &Demand::Reuse(index) if kind == OperandKind::Def && (index as usize) < inputs => {
                    OperandConstraint::Reuse(index as usize)
                }
                Demand::Reuse(_) => return Err(format!("`{}` has no such argument to reuse", operand.value)),
                Demand::Register | Demand::Early => constraint,
            };
        }
        if kind == OperandKind::Def {
            names.insert(&operand.value, self.fresh());
        }
        let is_early = kind == OperandKind::Use || operand.demands.contains(&Demand::Early);
        Ok(regalloc2::Operand::new(
            names[operand.value.as_str()],
            constraint,
            kind,
            if is_early { OperandPos::Early } else { OperandPos::Late },
        ))
    }

    fn block<'a>(&mut self, block: &'a sketch::Block, index: usize, names: &mut Names<'a>) -> Result<(), String> {
        for (instruction, inst) in
            block.instructions.iter().zip(self.ranges[index].iter().skip(usize::from(index == 0)))
        {
            if instruction.raises.is_some() {
                return Err("the playground has no exceptions".into());
            }
            let inputs = reads(instruction).count();
            // regalloc2 gives up on some of these by panicking.
            let is_full = instruction.clobbers.iter().unique().count() >= self.registers
                && instruction.results.iter().any(|result| result.location.is_none() && result.demands.is_empty());
            if is_full {
                return Err(format!(
                    "`{}` clobbers every register, so say where its result goes, as in `x@r0`",
                    instruction.op
                ));
            }
            let operands = reads(instruction)
                .map(|operand| (operand, OperandKind::Use))
                .chain(instruction.results.iter().map(|result| (result, OperandKind::Def)));
            self.operands[inst.index()] = operands
                .map(|(operand, kind)| self.operand(operand, kind, OperandConstraint::Reg, inputs, names))
                .try_collect()?;
            let fixed_results =
                self.operands[inst.index()][inputs..].iter().map(|result| result.constraint()).collect_vec();
            let clobbers: Vec<_> = instruction.clobbers.iter().map(|name| self.register(name)).try_collect()?;
            self.clobbers[inst.index()] = clobbers
                .into_iter()
                .filter(|&clobber| !fixed_results.contains(&OperandConstraint::FixedReg(clobber)))
                .collect();
            check_demands(&format!("`{}`", instruction.op), &self.operands[inst.index()], self.clobbers[inst.index()])?;
        }
        Ok(())
    }

    pub fn write_back(&self, output: &regalloc2::Output, sketch: &mut Sketch) {
        let name = |place: &Allocation| {
            place.as_stack().map_or_else(
                || format!("r{}", place.as_reg().map_or(0, PReg::hw_enc)),
                |slot| format!("stack[{}]", 8 * slot.index()),
            )
        };
        sketch
            .parameters
            .iter_mut()
            .zip(output.inst_allocs(Inst::new(0)))
            .for_each(|(parameter, place)| parameter.location = Some(name(place)));
        for (index, block) in sketch.blocks.iter_mut().enumerate() {
            let (mut instructions, mut moves) = (block.instructions.iter_mut(), Vec::new());
            for item in output.block_insts_and_edits(self, Block::new(index)) {
                match item {
                    InstOrEdit::Edit(Edit::Move { from, to }) => moves.push(format!("{} <- {}", name(to), name(from))),
                    InstOrEdit::Inst(inst) => {
                        let Some(instruction) = (inst.index() > 0).then(|| instructions.next()).flatten() else {
                            continue;
                        };
                        let operands = instruction.arguments.iter_mut().flatten().chain(&mut instruction.results);
                        operands
                            .zip(output.inst_allocs(inst))
                            .for_each(|(operand, place)| operand.location = Some(name(place)));
                        instruction.moves = std::mem::take(&mut moves);
                    }
                }
            }
        }
    }
}

impl regalloc2::Function for Program {
    fn num_insts(&self) -> usize {
        self.operands.len()
    }
    fn num_blocks(&self) -> usize {
        self.ranges.len()
    }
    fn entry_block(&self) -> Block {
        Block::new(0)
    }
    fn block_insns(&self, block: Block) -> InstRange {
        self.ranges[block.index()]
    }
    fn block_succs(&self, block: Block) -> &[Block] {
        &self.successors[block.index()]
    }
    fn block_preds(&self, block: Block) -> &[Block] {
        &self.predecessors[block.index()]
    }
    fn block_params(&self, block: Block) -> &[VReg] {
        &self.parameters[block.index()]
    }
    fn is_ret(&self, inst: Inst) -> bool {
        self.returns[inst.index()] == Some(true)
    }
    fn is_branch(&self, inst: Inst) -> bool {
        self.returns[inst.index()] == Some(false)
    }
    fn branch_blockparams(&self, block: Block, _: Inst, successor: usize) -> &[VReg] {
        &self.arguments[block.index()][successor]
    }
    fn inst_operands(&self, inst: Inst) -> &[regalloc2::Operand] {
        &self.operands[inst.index()]
    }
    fn inst_clobbers(&self, inst: Inst) -> PRegSet {
        self.clobbers[inst.index()]
    }
    fn num_vregs(&self) -> usize {
        self.vregs
    }
    fn spillslot_size(&self, _: RegClass) -> usize {
        1
    }
}
