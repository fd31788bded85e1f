//! Keeps a dump's text from acting on whatever shows it.

/// A terminal obeys control characters, the bidirectional ones reorder a line, and XML has no way to write the last two.
pub fn is_active(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
        || matches!(c, '\u{fffe}' | '\u{ffff}')
}

/// For one line that is only to be looked at.
pub fn inert(text: &str) -> String {
    text.replace(is_active, "\u{fffd}")
}

/// JSON of one line, with the same meaning.
pub fn inert_json(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());
    for c in json.chars() {
        if is_active(c) {
            escaped += &format!("\\u{:04x}", u32::from(c));
        } else {
            escaped.push(c);
        }
    }
    escaped
}
