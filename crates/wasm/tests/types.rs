//! The npm package's result types are derived from the Rust types that are serialised.

use regscope_core::Verdict;
use regscope_formats::InputError;
use regscope_view::listing::{BlockEnd, FunctionListing, Instruction, NamedEquation, VisitListing};
use regscope_view::report::{Cause, Finding, FunctionReport, PassReport, PassVerdict, Place, StoryLine};
use tsify::Tsify;

#[test]
fn the_typescript_types_are_up_to_date() {
    let parts = [
        "// Derived from the Rust types by `UPDATE_EXPECT=1 cargo test --package regscope-wasm`.",
        Verdict::DECL,
        InputError::DECL,
        FunctionReport::DECL,
        PassReport::DECL,
        PassVerdict::DECL,
        Finding::DECL,
        Place::DECL,
        Cause::DECL,
        StoryLine::DECL,
        FunctionListing::DECL,
        Instruction::DECL,
        BlockEnd::DECL,
        VisitListing::DECL,
        NamedEquation::DECL,
    ];
    expect_test::expect_file!["../package/results.d.ts"].assert_eq(&(parts.join("\n\n") + "\n"));
}
