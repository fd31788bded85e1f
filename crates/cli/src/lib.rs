//! Validates register allocation from the dumps that stock compilers write.
//!
//! ```
//! let dump = "registers int r0 r1
//! function f(step@r1)
//! entry:
//!     one@r1 = const 1
//!     return step@r1, one@r1";
//! let report = regscope::check([("f.ra", dump)], &regscope::Options::default());
//!
//! let function = &report.functions[0];
//! assert_eq!(function.verdict, regscope::Verdict::Invalid);
//! assert_eq!(function.findings[0].message, "r1 is overwritten while step is still needed");
//! ```
//!
//! A compiler can also describe its allocation directly: with a [`Builder`], or, behind the feature `regalloc2`, in that
//! allocator's own types.
//!
//! This crate is the stable interface. The `regscope-*` crates behind it may change in any release.

mod builder;
#[cfg(feature = "regalloc2")]
pub mod regalloc2;

pub use builder::{Builder, Instruction, Location};
pub use regscope_core::Verdict;
pub use regscope_formats::InputError;
pub use regscope_view::report::{Cause, Finding, FunctionReport, PassReport, PassVerdict, Place, Report, StoryLine};

/// Overrides for what is otherwise detected.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// As `--format`.
    pub format: Option<String>,
    /// As `--target`.
    pub target: Option<String>,
    /// As `--pass`.
    pub pass: Option<String>,
}

/// Checks every function in some files, each given as its name and its contents.
///
/// The files are read together, so a listing before allocation pairs with the listing after. A file may be packed
/// by gzip, or hold a share link. What cannot be read is in [`Report::errors`], and does not hide the other functions' verdicts.
pub fn check<N: AsRef<str>, C: AsRef<[u8]>>(files: impl IntoIterator<Item = (N, C)>, options: &Options) -> Report {
    let overrides = regscope_formats::Options { format: options.format.clone(), target: options.target.clone() };
    let sources = files.into_iter().map(|(name, contents)| regscope_formats::decode(name.as_ref(), contents.as_ref()));
    let mut case = regscope_view::link::read_case(sources, &overrides).0;
    regscope_view::choice::narrow_to_pass(&mut case, options.pass.as_deref());
    Report::collect(&case, case.units.iter().map(FunctionReport::check))
}
