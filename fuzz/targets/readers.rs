//! Any bytes, as a dump or as a link. The seeds decide which reader gets the attention.
#![no_main]

use regscope_formats::Source;
use regscope_view::{Viewer, link};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // No change to a link would get past its checksum, so what a link holds is given unpacked.
    let packed = bytes.starts_with(b"{\"format\"").then(|| link::fragment(&link::compress(bytes), &Default::default()));
    let text = packed.map_or(bytes.to_vec(), |fragment| format!("#{fragment}").into_bytes());
    let (case, bookmark) = link::read_case([Source::decode("input", &text)], &Default::default());
    for unit in case.units.iter().take(2) {
        if let Ok(viewer) = Viewer::new(unit, &bookmark.clone().unwrap_or_default()) {
            viewer.overview();
        }
    }
});
