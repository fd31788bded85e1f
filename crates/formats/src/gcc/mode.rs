//! Machine modes, whose names say how large they are.

use super::target::Target;

fn scalar_size(name: &str, target: &Target) -> Option<u32> {
    Some(match name {
        "BI" | "QI" => 1,
        "HI" | "HF" | "BF" | "P2QI" => 2,
        "SI" | "SF" | "SD" | "P2HI" => 4,
        "DI" | "DF" | "DD" => 8,
        "XF" => 8 + target.word,
        "TI" | "PTI" | "TF" | "KF" | "IF" | "TD" | "FPRX2" => 16,
        "EI" => 24,
        "OI" | "OO" => 32,
        "CI" => 48,
        "XI" | "XO" => 64,
        _ if name.starts_with("CC") => 4,
        _ => return None,
    })
}

/// The count at the start of a name, and the rest.
fn counted(name: &str) -> Option<(u32, &str)> {
    let digits = name.find(|c: char| !c.is_ascii_digit())?;
    Some((name[..digits].parse().ok().filter(|count| (1..=128).contains(count))?, &name[digits..]))
}

/// How many parts a complex number or a tuple of vectors has, and the size of one. Any other mode is one part.
pub fn parts(name: &str, target: &Target) -> Option<(u32, u32)> {
    if let Some(size) = scalar_size(name, target) {
        return Some((1, size));
    }
    if let Some((count, rest)) = name.strip_prefix('V').and_then(counted) {
        return match rest.strip_prefix('x').and_then(counted) {
            Some((lanes, element)) => Some((count, lanes * scalar_size(element, target)?)),
            None => Some((1, count * scalar_size(rest, target)?)),
        };
    }
    let half = match name.strip_suffix('C') {
        Some(letter) => scalar_size(&format!("{letter}F"), target),
        None => scalar_size(name.strip_prefix('C')?, target),
    };
    Some((2, half?))
}

/// 0 for no mode, and for a block of memory. `None` for one that is not known, or whose size is not fixed.
pub fn size(name: &str, target: &Target) -> Option<u32> {
    if name.is_empty() || name == "BLK" { Some(0) } else { parts(name, target).map(|(count, size)| count * size) }
}
