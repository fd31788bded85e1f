#![no_main]

use libfuzzer_sys::{Corpus, fuzz_target};
use std::sync::LazyLock;

static FORMAT: LazyLock<String> = LazyLock::new(|| std::env::var("REGSCOPE_FORMAT").expect("xtask names a format"));

fuzz_target!(|bytes: &[u8]| -> Corpus {
    if regscope_fuzz::dump(bytes, &FORMAT) { Corpus::Keep } else { Corpus::Reject }
});
