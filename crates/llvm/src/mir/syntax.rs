//! Small pieces of MIR's spelling.

pub(super) fn digits(text: &str) -> usize {
    text.bytes().take_while(u8::is_ascii_digit).count()
}

pub(super) fn leading_number(text: &str) -> Option<u32> {
    let digits = text.as_bytes().get(..digits(text)).filter(|digits| !digits.is_empty())?;
    digits.iter().try_fold(0u32, |number, digit| number.checked_mul(10)?.checked_add(u32::from(digit - b'0')))
}

pub(super) fn is_name_byte(byte: u8) -> bool {
    const IS_NAME: [bool; 256] = {
        let (mut is_name, mut byte) = ([false; 256], 0u8);
        while byte < 128 {
            is_name[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'_';
            byte += 1;
        }
        is_name
    };
    IS_NAME[usize::from(byte)]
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
pub(crate) fn split_slot_index(text: &str) -> (Option<u32>, &str) {
    let count = digits(text);
    match text[count..].strip_prefix('B') {
        Some(rest) if count > 0 && rest.starts_with([' ', '\t']) => (leading_number(text), rest.trim_ascii_start()),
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

/// The first byte, which is a sigil or a separator, and the name after it.
pub(super) fn split_word(text: &str) -> (&str, &str) {
    let end = text.bytes().skip(1).position(|byte| !is_name_byte(byte)).map_or(text.len(), |end| end + 1);
    text.split_at(end)
}
