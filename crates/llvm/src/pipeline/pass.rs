//! The machine passes that regscope tells apart, as of LLVM 14 to 22. A new pass is one row.

/// What a pass may change.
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
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Pass {
    /// On llc's command line.
    pub name: &'static str,
    /// What other versions, and the new pass manager, call it.
    aliases: &'static [&'static str],
    pub changes: Changes,
}

const fn pass(name: &'static str, aliases: &'static [&'static str], changes: Changes) -> Pass {
    Pass { name, aliases, changes }
}

/// In the order in which they run.
static PASSES: [Pass; 10] = [
    pass("twoaddressinstruction", &["TwoAddressInstructionPass"], Changes::Values),
    pass("register-coalescer", &["simple-register-coalescing", "RegisterCoalescerPass"], Changes::Values),
    pass("rename-independent-subregs", &["RenameIndependentSubregsPass"], Changes::Values),
    pass("machine-scheduler", &["MachineSchedulerPass"], Changes::Order),
    pass("greedy", &["RAGreedyPass"], Changes::Assignment),
    pass("regallocbasic", &[], Changes::Assignment),
    pass("regallocpbqp", &["PBQP Register Allocator"], Changes::Assignment),
    pass("regallocfast", &["RegAllocFastPass"], Changes::Allocation),
    pass("virtregrewriter", &["virt-reg-rewriter", "VirtRegRewriterPass"], Changes::Rewriting),
    pass("stack-slot-coloring", &["StackSlotColoringPass"], Changes::Slots),
];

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
