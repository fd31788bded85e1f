//! A link on the first line. No change would get past its checksum, so any further lines are packed and added to it.
#![no_main]

use regscope_formats::Source;
use regscope_view::link;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let address = text.split_once('\n').map_or(text.into(), |(start, held)| [start, &link::compress(held.as_bytes())].concat());
    let (case, bookmark) = link::read_case([Source::decode("input", address.as_bytes())], &Default::default());
    regscope_fuzz::show(&case, &bookmark.unwrap_or_default());
});
