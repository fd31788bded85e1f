//! The flags that make a back end take its rarer paths. A compile gets a few, drawn at random.

use fastrand::Rng;

pub const LEVELS: [&str; 8] = ["-O2", "-O2", "-O2", "-O3", "-O3", "-Os", "-O1", "-O0"];

pub const CLANG: &[&str] = &[
    "-fexceptions",
    "-fexceptions",
    "-fno-omit-frame-pointer",
    "-fomit-frame-pointer",
    "-mstackrealign",
    "-fstack-protector-strong",
    "-fstack-clash-protection",
    "-fno-vectorize -fno-slp-vectorize",
];

pub const LLC: &[&str] = &[
    "-stress-regalloc=6",
    "-stress-regalloc=8",
    "-stress-regalloc=12",
    "-regalloc=basic",
    "-regalloc=pbqp",
    "-regalloc=fast -optimize-regalloc=0",
    "-split-spill-mode=size",
    "-enable-local-reassign",
    "-greedy-reverse-local-assignment",
    "-enable-subreg-liveness",
    "-join-liveintervals=false",
    "-join-splitedges -join-globalcopies",
    "-terminal-rule",
    "-early-live-intervals",
    "-phi-elim-split-all-critical-edges",
    "-disable-phi-elim-edge-splitting",
    "-sink-insts-to-avoid-spills",
    "-hoist-cheap-insts",
    "-enable-spill-copy-elim",
    "-mcp-use-is-copy-instr",
    "-enable-misched -misched=ilpmax",
    "-enable-post-misched",
    "-enable-shrink-wrap",
    "-tail-dup-size=12 -tail-dup-placement-threshold=12",
    "-tail-merge-size=1",
    "-fast-isel",
    "-aarch64-tbz-offset-bits=6 -aarch64-cbz-offset-bits=6 -aarch64-bcc-offset-bits=6",
];

pub const GCC: &[&str] = &[
    "-fexceptions",
    "-fnon-call-exceptions -fexceptions",
    "-fno-omit-frame-pointer",
    "-fPIC",
    "-fno-pie",
    "-fstack-protector-strong",
    "-funroll-loops",
    "-fschedule-insns",
    "-fira-algorithm=priority",
    "-fira-region=all",
    "-fno-caller-saves",
    "-fno-split-wide-types",
    "-flive-range-shrinkage",
    "-fno-tree-coalesce-vars",
];

/// GCC's targets as Debian names them, each with flags for a newer processor and for fewer free registers.
pub const GCC_TARGETS: [(&str, &[&str]); 7] = [
    ("x86_64-linux-gnu", &["-march=x86-64-v3", "-march=x86-64-v4", "-ffixed-r10 -ffixed-r11 -ffixed-r14 -ffixed-r15"]),
    ("aarch64-linux-gnu", &["-mcpu=neoverse-n1", "-ffixed-x23 -ffixed-x24 -ffixed-x25 -ffixed-x26 -ffixed-x27"]),
    ("riscv64-linux-gnu", &["-march=rv64gc_zba_zbb_zbs", "-ffixed-s5 -ffixed-s6 -ffixed-s7 -ffixed-s8 -ffixed-s9"]),
    ("i686-linux-gnu", &["-march=pentium4", "-march=haswell"]),
    ("arm-linux-gnueabihf", &["-mfpu=neon", "-marm", "-ffixed-r8 -ffixed-r10"]),
    ("powerpc64le-linux-gnu", &["-mcpu=power9", "-mcpu=power10"]),
    ("s390x-linux-gnu", &["-march=z14"]),
];

/// Up to `most` different entries, as words.
pub fn some(random: &mut Rng, flags: &[&'static str], most: usize) -> Vec<String> {
    let count = random.usize(..=most);
    random.choose_multiple(flags, count).into_iter().flat_map(|flags| flags.split(' ')).map(String::from).collect()
}
