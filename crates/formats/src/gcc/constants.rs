//! RTL's constants, as the bits that a register would hold.

use super::invariant::{Invariant, sign_extended};
use super::mode;
use super::rtl::Rtx;
use super::target::Target;
use itertools::Itertools;

/// From GCC's `[0x0.8p+1]`, which is exact. `None` unless it is zero or a normal number.
fn float_bits(rtx: &Rtx) -> Option<i128> {
    let text = rtx.attributes.strip_prefix('[')?.strip_suffix(']')?;
    let (is_negative, text) = text.strip_prefix('-').map_or((false, text), |rest| (true, rest));
    let (digits, exponent) = text.strip_prefix("0x0.")?.split_once('p')?;
    let (size, fraction_bits) = match rtx.mode {
        "SF" => (32, 23),
        "DF" => (64, 52),
        _ => return (digits == "0" && !is_negative).then_some(0),
    };
    let (sign, bias) = (i128::from(is_negative) << (size - 1), (1 << (size - fraction_bits - 2)) - 1);
    let significand = u64::from_str_radix(&format!("{digits:0<16}"), 16).ok()?;
    if significand == 0 {
        return Some(sign);
    }
    let biased =
        Some(exponent.parse::<i32>().ok()?.checked_add(bias - 1)?).filter(|biased| (1..=2 * bias).contains(biased))?;
    Some(sign | i128::from(biased) << fraction_bits | i128::from(significand << 1 >> (64 - fraction_bits)))
}

fn vector_bits(rtx: &Rtx, target: &Target) -> Option<i128> {
    let (lanes, size) = (&rtx.operands.first()?.operands, mode::size(rtx.mode, target)?);
    let mut lanes: Vec<i128> = lanes.iter().map(|lane| bits(lane, target)).collect::<Option<_>>()?;
    if lanes.iter().all(|&lane| lane == 0) {
        return Some(0);
    }
    let width = Some(8 * size / lanes.len() as u32).filter(|width| size <= 16 && (1..128).contains(width))?;
    if !target.is_big_endian {
        lanes.reverse();
    }
    Some(lanes.into_iter().fold(0, |bits, lane| bits << width | lane & ((1 << width) - 1)))
}

fn bits(rtx: &Rtx, target: &Target) -> Option<i128> {
    let number = match rtx.code {
        "const_int" => return rtx.number(0).map(Into::into),
        "const_wide_int" => u128::from_str_radix(rtx.word(0).strip_prefix("0x")?, 16).ok()? as i128,
        "const_double" => float_bits(rtx)?,
        "const_vector" => vector_bits(rtx, target)?,
        _ => return None,
    };
    Some(sign_extended(number, mode::size(rtx.mode, target)?))
}

pub fn text(rtx: &Rtx) -> String {
    match rtx.code {
        "const_vector" => {
            let lanes = rtx.operands.iter().flat_map(|vector| &vector.operands).map(text).dedup_with_count();
            let lanes = lanes.map(|(count, lane)| if count > 1 { format!("{lane}×{count}") } else { lane });
            format!("{{{}}}", lanes.format(","))
        }
        "label_ref" => format!("L{}", rtx.word(0).trim_start_matches('[')),
        _ => rtx.word(0).trim_start_matches('*').into(),
    }
}

/// `None` for what is no constant, and for one that has parts of its own to be read.
pub fn read(rtx: &Rtx, target: &Target) -> Option<Invariant> {
    if let Some(number) = bits(rtx, target) {
        return Some(Invariant::number(number));
    }
    Some(Invariant::named(&match rtx.code {
        "symbol_ref" | "label_ref" => format!("@{}", text(rtx)),
        "const_string" => format!("{:?}", rtx.word(0)),
        "const_wide_int" | "const_vector" | "const_fixed" => text(rtx) + rtx.mode,
        "const_double" => format!("{}{}", rtx.attributes, rtx.mode),
        _ => return None,
    }))
}
