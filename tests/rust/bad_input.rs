//! Files as people bring them, and files that cannot be read.

use crate::support::{check, essence, files_in, read};
use pulldown_cmark::{Event, Tag};
use regscope::{Options, Report};
use regscope_formats::Case;
use regscope_view::Viewer;

fn essences(report: &Report) -> Vec<impl PartialEq + std::fmt::Debug + use<>> {
    assert_eq!(report.errors, []);
    report.functions.iter().map(essence).collect()
}

#[test]
fn saved_and_pasted_forms_give_the_clean_result() {
    for path in files_in("web/examples").into_iter().chain(files_in("tests/fixtures/samples")) {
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
    assert_eq!(report.functions.len(), 2);
    assert_eq!((report.functions[0].findings.len(), report.functions[1].findings[0].rule.as_str()), (0, "truncated"));
}

/// One of each format, and LLVM's other dialects.
fn samples() -> Vec<String> {
    let llvm = [
        "verifier/properties-hold.mir",
        "verifier/inline-asm-and-statepoints-have-their-layout.mir",
        "verifier/live-intervals-agree-with-the-code.log",
        "verifier/generic-opcodes-are-typed.mir",
        "machine/setjmp.log",
        "machine/scalable-slot.log",
        "allocation/fold-insertps-constant.log",
    ];
    let llvm = llvm.map(crate::llvm_cases::dump);
    let files = ["web/examples", "tests/cases", "tests/fixtures/samples"].into_iter().flat_map(files_in).map(read);
    files.chain(llvm).chain([crate::php_ir::SOURCE.into()]).collect()
}

fn rounds(usual: usize) -> usize {
    std::env::var("REGSCOPE_ROUNDS").map_or(usual, |rounds| rounds.parse().unwrap())
}

/// The page also lays a function out, which has its own arithmetic.
fn assert_survives(bytes: &[u8]) -> bool {
    let outcome = std::panic::catch_unwind(|| {
        let case = Case::read(vec![regscope_formats::decode("case", bytes).unwrap()], &Default::default());
        let shown = case.units.iter().take(1).filter_map(|unit| Viewer::new(unit, &Default::default()).ok());
        shown.for_each(|viewer| drop(viewer.overview()));
        regscope::check([("case", bytes)], &Options::default()).errors.is_empty()
    });
    outcome.unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(bytes)))
}

#[test]
fn a_huge_number_in_a_small_file_costs_nothing() {
    const HUGE: [&str; 6] = ["255", "65535", "536870911", "2147483647", "4294967295", "18446744073709551615"];
    let (mut random, mut readable) = (fastrand::Rng::with_seed(3), 0);
    for sample in samples().iter().filter(|sample| sample.len() < 8000) {
        let is_digit = |at: usize| sample.as_bytes().get(at).is_some_and(u8::is_ascii_digit);
        let starts: Vec<_> = (1..sample.len()).filter(|&at| is_digit(at) && !is_digit(at - 1)).collect();
        for _ in 0..rounds(1500) / 30 {
            let start = *random.choice(&starts).unwrap();
            let end = (start..).find(|&at| !is_digit(at)).unwrap();
            let (word, huge) =
                (start - usize::from(sample.is_char_boundary(start - 1))..end, random.choice(HUGE).unwrap());
            let (old, new) = (&sample[word.clone()], [&sample[word.start..start], huge].concat());
            // An id must change wherever it is named to be taken for one.
            let text = if random.bool() {
                sample.replace(old, &new)
            } else {
                [&sample[..start], huge, &sample[end..]].concat()
            };
            readable += usize::from(assert_survives(text.as_bytes()));
        }
    }
    assert!(readable > 100);
}

#[test]
fn damage_never_panics() {
    let mut random = fastrand::Rng::with_seed(2);
    let (samples, mut refused) = (samples(), 0);
    for _ in 0..rounds(1500) {
        let mut bytes = random.choice(&samples).unwrap().clone().into_bytes();
        for _ in 0..random.u8(1..4) {
            let (at, from) = (random.usize(..bytes.len() - 12), random.usize(..bytes.len() - 12));
            let patch =
                if random.u8(..4) == 0 { "é→".into() } else { bytes[from..from + random.usize(..12)].to_vec() };
            bytes.splice(at..at + random.usize(..12), patch);
        }
        refused += usize::from(!assert_survives(&bytes));
    }
    assert!(
        (7..93).contains(&(100 * refused / rounds(1500))),
        "the damage should be neither all fatal nor all harmless: {refused}"
    );
}

#[test]
fn names_stay_text_in_the_terminal_and_in_markdown() {
    const NAME: &str = r#""\u001b]0;x\u0007\u001b[2J</details>```\n# <img src=x>[a](b)""#;
    let text = format!("registers int r0 r1\nfunction {NAME}({NAME}@r0)\n{NAME}:\n    return {NAME}@r1\n");
    let output = |arguments: &[&str]| {
        let mut command = assert_cmd::cargo::cargo_bin_cmd!("regscope");
        let output = command.env("CLICOLOR_FORCE", "1").args(arguments).arg("-").write_stdin(&*text).output().unwrap();
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    };
    let commands: [&[&str]; 10] = [
        &["check"],
        &["check", "--json"],
        &["equations"],
        &["convert"],
        &["graph"],
        &["reduce"],
        &["repair"],
        &["report"],
        &["explain", "--about", "0"],
        &["check", "--function", "none"],
    ];
    for arguments in commands {
        let printed = output(arguments);
        assert!(
            !printed.is_empty() && !["\x1b]", "\x07", "\x1b[2J"].iter().any(|escape| printed.contains(escape)),
            "{arguments:?}"
        );
    }
    let markdown = output(&["report"]);
    for event in pulldown_cmark::Parser::new(&markdown) {
        match event {
            Event::Html(html) | Event::InlineHtml(html) => assert!(!html.contains("img"), "{markdown}"),
            Event::Start(Tag::Link { dest_url, .. }) => assert!(dest_url.contains("#v=1"), "{markdown}"),
            _ => {}
        }
    }
}

#[test]
fn stray_bytes_in_a_name_change_no_verdict() {
    for (path, name) in [
        ("landing-pad.log", "function "),
        ("php-call.txt", "func "),
        ("three-loops.ra", "\nfunction "),
        ("shared-slot.annot.dot", "digraph \""),
    ] {
        let clean = read(format!("web/examples/{path}"));
        let stray =
            clean.split(name).map(str::as_bytes).collect::<Vec<_>>().join(&[name.as_bytes(), b"\xff\xc3"].concat()[..]);
        let verdicts = |report: Report| report.functions.iter().map(|function| function.verdict).collect::<Vec<_>>();
        assert_eq!(
            verdicts(regscope::check([("a \"b\" <c>", stray)], &Options::default())),
            verdicts(check(&clean)),
            "{path}"
        );
    }
}

#[test]
fn a_dump_that_is_cut_off_keeps_the_functions_before_it() {
    for path in ["landing-pad.log", "php-call.txt", "fex-loop.ir", "wasmtime-call.log"] {
        let whole = read(format!("web/examples/{path}"));
        let report = check(&[&whole, &whole[..whole.len() * 4 / 5]].concat());
        assert_eq!(essence(&report.functions[0]), essence(&check(&whole).functions[0]), "{path}");
        let is_told = |later: &[regscope::FunctionReport]| {
            later.iter().all(|function| function.verdict != regscope::Verdict::Valid)
        };
        assert!(is_told(&report.functions[1..]) && report.errors.len() + report.functions.len() > 1, "{path}");
    }
}

#[test]
fn no_character_that_acts_on_a_terminal_or_breaks_xml_is_printed() {
    const ACTIVE: [char; 8] =
        ['\u{7f}', '\u{85}', '\u{9b}', '\u{202e}', '\u{2067}', '\u{200f}', '\u{fffe}', '\u{ffff}'];
    let escaped: String = ACTIVE.iter().map(|&c| format!("\\u{:04x}", u32::from(c))).collect();
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a\u{9b}\u{202e}.ra");
    for name in [format!("\"a{escaped}\""), "a\u{9b}\u{202e}\u{ffff}b".into()] {
        let text = format!("registers int r0 r1\nfunction {name}({name}@r0)\n{name}:\n    {name} {name}@r1 # {name}\n");
        std::fs::write(&path, &text).unwrap();
        let output = |arguments: &str| {
            let mut command = assert_cmd::cargo::cargo_bin_cmd!("regscope");
            let output = command.env("CLICOLOR_FORCE", "1").args(arguments.split(' ')).arg(&path).output().unwrap();
            String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
        };
        let commands = "check,check --json,equations,equations --json,convert,graph,reduce,repair,report,\
            explain --about 0,explain --about none,check --function none";
        for arguments in commands.split(',') {
            let printed = output(arguments);
            assert!(!printed.is_empty() && !printed.contains(ACTIVE), "{arguments}: {printed:?}");
        }
        roxmltree::Document::parse(&output("graph")).unwrap();
        assert_eq!(essences(&check(&output("convert"))), essences(&check(&text)));
        let json: serde_json::Value = serde_json::from_str(&output("check --json")).unwrap();
        assert_eq!(json["functions"][0]["name"], check(&text).functions[0].name);
    }
}
