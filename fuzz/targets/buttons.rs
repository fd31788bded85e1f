#![no_main]

use libfuzzer_sys::{Corpus, fuzz_target};

fuzz_target!(|bytes: &[u8]| -> Corpus { if regscope_fuzz::buttons(bytes) { Corpus::Keep } else { Corpus::Reject } });
