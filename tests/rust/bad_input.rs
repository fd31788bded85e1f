//! Files as people bring them, and files that cannot be read.

use crate::support::{check, essence, files_in, read};
use regscope::{Options, Report};

fn essences(report: &Report) -> Vec<impl PartialEq + std::fmt::Debug + use<>> {
    assert_eq!(report.errors, []);
    report.functions.iter().map(essence).collect()
}

#[test]
fn saved_and_pasted_forms_give_the_clean_result() {
    for path in files_in("web/examples") {
        let clean = read(&path);
        let utf16 = "\u{feff}".encode_utf16().chain(clean.encode_utf16()).flat_map(u16::to_le_bytes).collect();
        let mut variants: Vec<Vec<u8>> = vec![
            clean.replace('\n', "\r\n").into(),
            format!("\u{feff}{clean}").into(),
            utf16,
            clean.replace('\n', " \t\n").into(),
            clean.replace('\t', "    ").into(),
            clean.replace(' ', "\u{a0}").into(),
            format!("\x1b[1m{}", clean.replace('\n', "\x1b[0m\n\x1b[31m")).into(),
            clean.trim_end().into(),
        ];
        if path.extension().is_some_and(|extension| extension != "ra") {
            variants.push(format!("make: Entering directory\n{clean}make: *** [all] Error 2\n").into());
        }
        for variant in variants {
            assert_eq!(
                essences(&regscope::check([("case", variant)], &Options::default())),
                essences(&check(&clean)),
                "{}",
                path.display()
            );
        }
    }
}

#[test]
fn errors_name_the_line_and_the_cause() {
    let cases = [
        ("    x@r9 = load", "`r9` is not a location"),
        ("    jump -> nowhere", "there is no block `nowhere`"),
        ("    jump -> entry(x)", "takes 0 values, but is given 1"),
        ("    r0 <- stack[0..4]", "a move's sides have one size"),
        ("    use x@r0[4..12]", "reaches past the 8 bytes"),
        ("    use x@stack[99999999999]", "is not a number from 0 to"),
        ("    use x@r0{nice}", "expected `reg`"),
        ("    use x@r0 y@r0", "expected `,`"),
        ("    y@r0{reuse 2} = op x@r0", "no value argument 2"),
        ("    use \"open", "string is not closed"),
        ("next: return", "a label needs a line of its own"),
        ("entry:", "two blocks are named `entry`"),
    ];
    for (line, cause) in cases {
        let report =
            check(&format!("registers int r0\nfunction f(x@r0)\nentry:\n{line}\nfunction g()\nentry:\n    return\n"));
        assert!(report.errors[0].message.contains(cause), "{line}: {}", report.errors[0]);
        assert_eq!(
            (report.errors[0].line, report.functions.len()),
            (Some(4), 1),
            "the other function keeps its verdict"
        );
    }
    assert!(check("ra 2\nfunction f()\nentry:\n    return\n").errors[0].message.contains("newer regscope"));
    assert!(check("  \n").errors[0].message.contains("empty"));
    assert!(check("int main() {}").errors[0].help.as_ref().unwrap().contains("OxCaml"));
}

#[test]
fn a_cut_off_stream_keeps_its_whole_functions() {
    let text = read("tests/fixtures/oxcaml/arm64.annot.dot");
    let report = check(&text[..text.len() - 200]);
    assert_eq!(report.functions.len(), 1);
    assert!(report.errors[0].message.contains("cut off"));
}

#[test]
fn damage_never_panics() {
    let mut random = fastrand::Rng::with_seed(2);
    let samples: Vec<_> = files_in("web/examples").into_iter().chain(files_in("tests/cases")).map(read).collect();
    let mut refused = 0;
    for _ in 0..1500 {
        let mut bytes = random.choice(&samples).unwrap().clone().into_bytes();
        for _ in 0..random.u8(1..4) {
            let (at, from) = (random.usize(..bytes.len() - 12), random.usize(..bytes.len() - 12));
            let patch =
                if random.u8(..4) == 0 { "é→".into() } else { bytes[from..from + random.usize(..12)].to_vec() };
            bytes.splice(at..at + random.usize(..12), patch);
        }
        refused += usize::from(!regscope::check([("case", bytes)], &Options::default()).errors.is_empty());
    }
    assert!((100..1400).contains(&refused), "the damage should be neither all fatal nor all harmless: {refused}");
}
