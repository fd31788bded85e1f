//! What only the readers and the page ask of the core.

use itertools::Itertools;
use regscope_core::ir::{BlockId, Bytes, Equation, Line, SpaceId, Spaces, StorageKind};
use regscope_core::structure::{self, Block, Instruction, Listing, Role, Target};
use regscope_core::{Cfg, Finding, Fragment, Verdict, rule};
use regscope_explain::analyse;

#[test]
fn a_rule_has_the_verdict_of_the_listing_that_breaks_it() {
    assert_eq!(rule::DUPLICATE_ID.in_input().verdict, Verdict::Malformed);
    assert_eq!(rule::DUPLICATE_ID.in_input().in_output().verdict, Verdict::Invalid);
    assert_eq!(rule::LIMIT.in_output().verdict, Verdict::Inconclusive);
    let verdicts = [Verdict::Valid, Verdict::WellFormed, Verdict::Inconclusive, Verdict::Invalid, Verdict::Malformed];
    assert_eq!(verdicts.map(Verdict::is_failure), [false, false, false, true, true]);
    assert_eq!(Finding::new(rule::LIMIT, Line::default(), "").with_help("try").help.as_deref(), Some("try"));
}

#[test]
fn a_sentence_tells_values_from_locations() {
    let function = &crate::read(b"registers int r0\nfunction f(x@r0)\nentry:\ncall f clobbers r0\nuse x@r0")[0];
    let spans = analyse(function).report.findings.remove(0).message.0;
    assert_eq!((&spans[0], &spans[2]), (&Fragment::Location("r0".into()), &Fragment::Value("x".into())));
}

#[test]
fn a_graph_lists_its_neighbours() {
    let cfg = Cfg::of_edges(3, [(0, 1), (0, 2), (2, 1)].map(|(from, to)| (BlockId(from), BlockId(to))).into());
    assert_eq!(cfg.successors(BlockId(0)).collect_vec(), [BlockId(1), BlockId(2)]);
    assert_eq!(cfg.predecessors(BlockId(1)).collect_vec(), [BlockId(0), BlockId(2)]);
}

#[test]
fn spaces_keep_their_first_names() {
    let mut spaces = Spaces::default();
    let register = spaces.add_location("rax", StorageKind::Register, 8);
    spaces.add_nameless_values(3, 4);
    assert_eq!((spaces.count(), spaces.whole(SpaceId(3)).len), (4, 4));
    let low = |len| Bytes::new(register, 0, len);
    for (len, name) in [(4, "eax"), (2, "ax"), (4, "other")] {
        spaces.name_part(low(len), name);
    }
    assert_eq!([8, 4, 2, 1].map(|len| spaces.name(low(len))), ["rax", "eax", "ax", "rax[0..1]"]);
    assert_eq!([8, 4, 2, 1].map(|len| spaces.is_named(low(len))), [true, true, true, false]);
    assert_eq!(spaces[register].parts.len(), 2);
}

/// Blocks are parted by `|`. A word is a key: `j` starts that of a jump, `r` of what may be removed, and `>N` is a
/// target.
fn listing(text: &str) -> Listing {
    let instruction = |word: &str| {
        let (key, target) = word.split_once('>').map_or((word, None), |(key, to)| (key, to.parse().ok()));
        let role = [('j', Role::Jump), ('r', Role::Removable)].into_iter().find(|&(letter, _)| key.starts_with(letter));
        let targets = Vec::from_iter(target.map(|to| Target { block: BlockId(to), arguments: Vec::new() }));
        let role = role.map_or(Role::Ordinary, |(_, role)| role);
        Instruction { key: key.into(), shape: key.into(), text: key.into(), role, line: Line::default(), targets }
    };
    let block = |text: &str| Block { instructions: text.split(' ').map(instruction).collect(), ..Block::default() };
    Listing { blocks: text.split('|').map(block).collect(), ..Listing::default() }
}

#[test]
fn listings_are_compared_by_their_keys() {
    for (before, after, rules) in [
        ("a r b", "a b", ""),
        ("a b", "a j>1|b", ""),
        ("a b c", "a j>2|b|c", "reordered reordered"),
        ("a>1|b", "a>2|b|j>1", ""),
        ("a j>1|b", "a j>1|b", ""),
        ("a j>1|b|c", "a j>2|b|c", "redirected"),
        ("j>0", "j>0", ""),
        ("a", "a|x>1", "added"),
        ("a b", "a a b", "duplicate-id"),
    ] {
        let findings = structure::compare(&listing(before), &listing(after));
        assert_eq!(findings.iter().map(|finding| &finding.rule.name).join(" "), rules, "{before} to {after}");
    }
}

#[test]
fn an_equation_is_named_as_its_dump_would() {
    let text = "registers int r0\nalias w0 = r0[0..4]\n!value narrow 2\n!show location stack[0..8] slot0\n\
        function f(narrow@w0, x@stack[0])\nentry:\nreturn";
    let function = &crate::read(text.as_bytes())[0];
    let solution = analyse(function).solution;
    let run = |name: &str, start, len| {
        Bytes::new(function.spaces.iter().find(|(_, space)| space.name == name).unwrap().0, start, len)
    };
    for (value, location, names) in [
        (run("narrow", 0, 4), run("r0", 0, 4), ("narrow", "w0")),
        (run("narrow", 1, 3), run("r0", 1, 3), ("narrow[1..4]", "r0[1..4]")),
        (run("x", 0, 2), run("r0", 0, 2), ("x[0..2]", "r0[0..2]")),
        (run("narrow", 0, 2), run("stack", 0, 2), ("narrow", "stack[0..2]")),
    ] {
        let (value, location) = solution.terms().names(function, Equation { value, location });
        assert_eq!((&*value, &*location), names);
    }
}

#[test]
fn a_set_has_each_equation_once() {
    let function =
        &crate::read(b"registers int r0 r1\nfunction f()\nentry:\nuse x@r0\nuse x@r1\nuse y@r0\nuse x@r0")[0];
    assert_eq!(analyse(function).solution.sets(function, BlockId(0), |_| 0, 0..=0)[0].len(), 3);
}
