#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| regscope_fuzz::lesson(text));
