//! Tests through the library and the command. One binary, because each costs a link.

mod bad_input;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod bug_reports;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod builds;
mod cases;
mod command;
mod corpus;
mod costs;
mod culprits;
mod cuts;
mod fex;
mod files;
mod gcc;
mod inquiry;
mod lessons;
mod limits;
mod links;
mod llvm;
mod llvm_cases;
mod open;
mod oxcaml;
mod pass_execution;
mod pass_stories;
mod php_ir;
mod pipeline;
mod prefixes;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod project;
mod ra;
mod readers;
#[cfg(feature = "regalloc2")]
mod regalloc2_api;
mod regalloc2_log;
mod rules;
mod run;
mod stream;
mod support;
mod v8;
mod viewer;
