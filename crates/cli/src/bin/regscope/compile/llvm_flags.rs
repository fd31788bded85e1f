//! LLVM's own options that make it print.

use itertools::Itertools;
use std::ffi::OsString;

/// Each module, as the back end gets it.
pub fn for_modules() -> Vec<String> {
    vec!["-print-before=pre-isel-intrinsic-lowering".into(), "-print-module-scope".into()]
}

/// The passes that llc is told to run alone, as LLVM's own tests do.
fn passes_to_run(arguments: &[OsString]) -> Vec<String> {
    let words = arguments.iter().map(|argument| argument.to_string_lossy()).collect_vec();
    let lists = words.iter().enumerate().filter_map(|(index, word)| {
        let (flag, value) = match word.split_once('=') {
            Some(parts) => parts,
            None => (word.as_ref(), words.get(index + 1)?.as_ref()),
        };
        ["-run-pass", "--run-pass", "-passes", "--passes"].contains(&flag).then_some(value)
    });
    // The new pass manager nests them, and gives some parameters: `machine-function(machine-sink<…>)`.
    let names = lists.flat_map(|list| list.split([',', '(', ')'])).map(|name| name.split('<').next().unwrap_or(name));
    // The allocator's passes are one, with flags of their own.
    let is_other = |name: &&str| !["greedy", "regalloc", "rewriter"].iter().any(|word| name.contains(word));
    let is_pass = |name: &&str| !["", "none", "print", "require", "invalidate", "verify"].contains(name);
    names.filter(is_other).filter(is_pass).map(Into::into).unique().collect()
}

/// Not every LLVM has all of these passes, and none minds a name that it does not know.
pub fn for_listings(arguments: &[OsString], every_pass: bool) -> Vec<String> {
    let mentions = |word: &str| arguments.iter().any(|argument| argument.to_string_lossy().contains(word));
    let mut before = String::from("greedy,regallocfast,regallocbasic");
    let mut after = String::from("virtregrewriter,virt-reg-rewriter,regallocfast");
    // This allocator has no name to print before, so its input is the output of the pass ahead of it.
    if mentions("pbqp") {
        after += ",machine-scheduler";
    }
    // Where the rewriter never runs, this shows that the log is whole all the same.
    if ["-run-pass", "-passes", "-stop-after"].into_iter().any(mentions) && mentions("greedy") && !mentions("rewriter")
    {
        after += ",greedy";
    }
    for name in passes_to_run(arguments) {
        before += &format!(",{name}");
        after += &format!(",{name}");
    }
    // `-print-changed` never shows the input of the first pass, which is the one that a test is about.
    let mut flags = if !every_pass || mentions("-run-pass") || mentions("-passes") {
        vec![format!("-print-before={before}"), format!("-print-after={after}")]
    } else if mentions("-start-before") || mentions("-start-after") {
        vec!["-print-before-all".into(), "-print-after-all".into()]
    } else {
        vec!["-print-changed=quiet".into()]
    };
    // LLVM 14 refuses to be told twice.
    if !mentions("-print-regmask-num-regs") {
        flags.push("-print-regmask-num-regs=-1".into());
    }
    flags
}
