//! Small pieces of MIR's spelling.

pub(super) fn digits(text: &str) -> usize {
    text.bytes().take_while(u8::is_ascii_digit).count()
}

pub(super) fn leading_number(text: &str) -> Option<u32> {
    text[..digits(text)].parse().ok()
}

pub(super) fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

/// The index in an operand such as `%stack.3.name` or `%const.1 + 8`.
pub(crate) fn object_index(operand: &str, kind: &str) -> Option<u32> {
    leading_number(operand.strip_prefix(kind)?)
}

/// `bb.3`, from text that starts with it.
pub(crate) fn block_name(text: &str) -> Option<&str> {
    let count = digits(text.strip_prefix("bb.")?);
    (count > 0).then(|| &text[..3 + count])
}

/// Flags, of an instruction or of an operand, are the words in lower case.
pub(super) fn split_flag(text: &str) -> Option<(&str, &str)> {
    let end = text.bytes().position(|byte| !byte.is_ascii_lowercase() && byte != b'-')?;
    (end > 0 && text.as_bytes()[end] == b' ').then(|| (&text[..end], &text[end + 1..]))
}

pub(super) fn skip_flags(mut text: &str) -> &str {
    while let Some((_, rest)) = split_flag(text) {
        text = rest;
    }
    text
}

/// A log's line may start with a slot index, as `48B`.
pub(super) fn split_slot_index(text: &str) -> (Option<u32>, &str) {
    let count = digits(text);
    match text[count..].strip_prefix('B') {
        Some(rest) if count > 0 && rest.starts_with([' ', '\t']) => (leading_number(text), rest.trim_ascii()),
        _ => (None, text),
    }
}

/// The index of the first comma, `;` or `::` that is outside quotes, brackets and comments.
pub(super) fn operand_end(text: &[u8]) -> usize {
    const IS_PLAIN: [bool; 256] = {
        let (mut is_plain, special, mut index) = ([true; 256], b",;:\"</()[]", 0);
        while index < special.len() {
            is_plain[special[index] as usize] = false;
            index += 1;
        }
        is_plain
    };
    let past =
        |index: usize, closer: u8| memchr::memchr(closer, &text[index + 1..]).map_or(text.len(), |end| index + 1 + end);
    let (mut index, mut depth) = (0, 0usize);
    while let Some(&byte) = text.get(index) {
        match byte {
            _ if IS_PLAIN[usize::from(byte)] => {}
            b',' | b';' if depth == 0 => return index,
            b':' if depth == 0 && text.get(index + 1) == Some(&b':') => return index,
            b'"' => index = past(index, b'"'),
            b'<' if depth == 0 => index = past(index, b'>'),
            b'/' if text.get(index + 1) == Some(&b'*') => index = past(index, b'/'),
            b'(' | b'[' => depth += 1,
            b')' | b']' => depth = depth.saturating_sub(1),
            _ => {}
        }
        index += 1;
    }
    text.len()
}
