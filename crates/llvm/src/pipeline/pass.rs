//! The machine passes that regscope tells apart, as of LLVM 14 to 22. A new pass is one row.

/// How a pass bears on the pair of dumps around the allocator.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Changes {
    /// It joins, splits or rewrites virtual registers.
    Values,
    /// It moves instructions past each other.
    Order,
    /// It chooses registers, and adds spills and copies, but leaves the rewriting to a later pass.
    Assignment,
    /// It puts physical registers in place of virtual ones.
    Rewriting,
    /// It does both at once.
    Allocation,
    /// It lets spill slots share memory.
    Slots,
    /// It runs well before or well after the allocator.
    Other,
}

/// What a pass may do besides adding, deleting and forwarding copies, and deleting dead code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Freedom {
    /// It moves instructions, which keep their registers.
    Moves,
    /// It lets one instruction do the work of several, or the reverse.
    Merges,
    Commutes,
    /// It turns some instructions into others, in more ways than the equations know.
    Rewrites,
    /// It simplifies an instruction into which it has forwarded a zero or a copy.
    Simplifies,
    /// It turns copies and pseudo-instructions into real instructions.
    Expands,
    /// It asks alias analysis whether memory accesses may pass each other.
    AsksAliases,
    /// It splits a memory form into a load and a register form.
    Unfolds,
    /// It folds an addition into the addresses that use it.
    FoldsAddresses,
    /// It writes additions and shifts as address computations.
    ConvertsSums,
    /// It duplicates, merges or renumbers blocks.
    Restructures,
    /// It lets spill slots share memory.
    SharesSlots,
    /// It lets locals share memory.
    SharesLocals,
    /// It gives stack objects their offsets, and adds the prologue and the epilogues.
    LaysOutFrame,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Pass {
    /// On llc's command line.
    pub name: &'static str,
    /// What other versions, and the new pass manager, call it.
    aliases: &'static [&'static str],
    pub changes: Changes,
    /// Empty for the allocator, which has a proof of its own.
    pub freedoms: &'static [Freedom],
}

const fn pass(
    name: &'static str,
    aliases: &'static [&'static str],
    changes: Changes,
    freedoms: &'static [Freedom],
) -> Pass {
    Pass { name, aliases, changes, freedoms }
}

/// Those that regscope sets out to validate, in the order in which they run.
#[rustfmt::skip]
static PASSES: &[Pass] = {
    use {Changes::*, Freedom::*};
    &[
        pass("early-tailduplication", &["EarlyTailDuplicatePass"], Other, &[Restructures]),
        pass("opt-phis", &["OptimizePHIsPass"], Other, &[]),
        pass("stack-coloring", &["StackColoringPass"], Other, &[SharesLocals]),
        pass("dead-mi-elimination", &["DeadMachineInstructionElimPass"], Other, &[Moves]),
        pass("early-machinelicm", &["EarlyMachineLICMPass"], Other, &[Moves, Merges, Unfolds, Rewrites]),
        pass("machine-cse", &["MachineCSEPass"], Other, &[Merges, Commutes, Rewrites]),
        pass("machine-sink", &["MachineSinkingPass"], Other, &[Moves, FoldsAddresses, Rewrites, AsksAliases]),
        pass("lrshrink", &["LiveRangeShrinkPass"], Other, &[Moves]),
        pass("processimpdefs", &["process-imp-defs", "ProcessImplicitDefsPass"], Other, &[]),
        pass("phi-node-elimination", &["PHIEliminationPass"], Other, &[]),
        pass("twoaddressinstruction", &["TwoAddressInstructionPass"], Values, &[Moves, Commutes, ConvertsSums, Unfolds, Rewrites]),
        pass("register-coalescer", &["simple-register-coalescing", "RegisterCoalescerPass"], Values, &[Merges, Commutes, Rewrites]),
        pass("rename-independent-subregs", &["RenameIndependentSubregsPass"], Values, &[]),
        pass("machine-scheduler", &["MachineSchedulerPass"], Order, &[Moves, AsksAliases]),
        pass("greedy", &["RAGreedyPass"], Assignment, &[]),
        pass("regallocbasic", &[], Assignment, &[]),
        pass("regallocpbqp", &["PBQP Register Allocator"], Assignment, &[]),
        pass("regallocfast", &["RegAllocFastPass"], Allocation, &[]),
        pass("virtregrewriter", &["virt-reg-rewriter", "VirtRegRewriterPass"], Rewriting, &[]),
        pass("stack-slot-coloring", &["StackSlotColoringPass"], Slots, &[SharesSlots, Rewrites]),
        pass("machine-cp", &["MachineCopyPropagationPass"], Other, &[Simplifies, Rewrites]),
        pass("machinelicm", &["MachineLICMPass"], Other, &[Moves, Merges, Unfolds, Rewrites]),
        pass("postra-machine-sink", &["PostRAMachineSinkingPass"], Other, &[Moves]),
        pass("prologepilog", &["prolog-epilog", "PrologEpilogInserterPass"], Other, &[LaysOutFrame]),
        pass("machine-latecleanup", &["MachineLateInstrsCleanupPass"], Other, &[Merges]),
        pass("branch-folder", &["BranchFolderPass"], Other, &[Moves, Restructures]),
        pass("tailduplication", &["TailDuplicatePass"], Other, &[Restructures]),
        pass("postrapseudos", &["post-ra-pseudos", "ExpandPostRAPseudosPass"], Other, &[Expands, Rewrites]),
        pass("postmisched", &["PostMachineSchedulerPass"], Other, &[Moves, AsksAliases]),
        pass("block-placement", &["MachineBlockPlacementPass"], Other, &[Restructures]),
        pass("branch-relaxation", &["BranchRelaxationPass"], Other, &[Restructures, Rewrites]),
    ]
};

impl Pass {
    pub fn named(name: &str) -> Option<&'static Self> {
        PASSES.iter().find(|pass| pass.name == name || pass.aliases.contains(&name))
    }

    pub fn is_allocator(&self) -> bool {
        matches!(self.changes, Changes::Assignment | Changes::Allocation)
    }

    pub fn is_part_of_allocation(&self) -> bool {
        self.is_allocator() || self.changes == Changes::Rewriting
    }
}
