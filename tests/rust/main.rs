//! Tests through the library and the command. One binary, because each costs a link.

mod bad_input;
mod cases;
mod command;
mod corpus;
mod cuts;
mod fex;
mod files;
mod inquiry;
mod lessons;
mod limits;
mod links;
mod llvm;
mod llvm_cases;
mod open;
mod oxcaml;
mod php_ir;
mod prefixes;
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
