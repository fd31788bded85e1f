//! The branch probabilities that a listing prints, as in `successors: %bb.1(0x50000000), %bb.2(0x30000000)`.

const CERTAIN: f64 = (1u32 << 31) as f64;

/// Each edge's source, target and probability. No verdict needs them, so they are read only when asked for.
pub fn probabilities(listing: &str) -> Vec<(&str, &str, f64)> {
    let (mut edges, mut block) = (Vec::new(), "");
    for line in listing.lines().map(str::trim_ascii_start) {
        // A log may start a line with its slot index.
        let heading = line.split_ascii_whitespace().take(2).find(|word| word.starts_with("bb."));
        if let Some(list) = line.strip_prefix("successors: ") {
            let exact = list.split(';').next().unwrap_or_default().split(", ");
            edges.extend(exact.filter_map(|entry| {
                let (target, digits) = entry.trim_ascii().strip_prefix('%')?.strip_suffix(')')?.split_once("(0x")?;
                Some((block, numbered(target), f64::from(u32::from_str_radix(digits, 16).ok()?) / CERTAIN))
            }));
        } else if let Some(heading) = heading {
            block = numbered(heading);
        }
    }
    edges
}

/// `bb.3.loop:` gives `bb.3`.
fn numbered(name: &str) -> &str {
    let digits = name.bytes().skip(3).take_while(u8::is_ascii_digit).count();
    name.get(..3 + digits).unwrap_or(name)
}
