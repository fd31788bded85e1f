//! Any bytes that pass for a dump of the format that `REGSCOPE_FORMAT` names.
#![no_main]

use libfuzzer_sys::{Corpus, fuzz_target};
use regscope_formats::{Case, Format, Source};
use std::sync::LazyLock;

static FORMAT: LazyLock<String> = LazyLock::new(|| std::env::var("REGSCOPE_FORMAT").expect("xtask names a format"));

fuzz_target!(|bytes: &[u8]| -> Corpus {
    let source = Source::decode("input", bytes).expect("it is small");
    if Format::detect(&source.text).is_none_or(|format| format.name != *FORMAT) {
        return Corpus::Reject;
    }
    regscope_fuzz::show(&Case::read(vec![source], &Default::default()), &Default::default());
    Corpus::Keep
});
