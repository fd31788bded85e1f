//! Two allocations of one function, with their original instructions aligned.

use crate::Draft;
use crate::data::{ComparedRow, Comparison, Piece, Selection, Text};
use itertools::{EitherOrBoth, Itertools};
use regscope_core::Verdict;
use regscope_core::ir::{Bytes, EdgeId, Effect, Function, Side, Site, Stage};
use regscope_explain::diagnose;
use regscope_formats::{InputError, Unit, print_ra};
use rustc_hash::FxHashMap;
use similar::algorithms::{Capture, patience};

/// Equal rows that are shown on each side of one that differs.
const CONTEXT: usize = 2;

type Pair = EitherOrBoth<Site>;

/// Pairs rows that have equal keys, and leaves each stretch between those to `rest`.
fn align<K: Ord + std::hash::Hash>(
    rows: [&[Site]; 2],
    key: impl Fn(usize, Site) -> Option<K>,
    rest: impl Fn([&[Site]; 2]) -> Vec<Pair>,
) -> Vec<Pair> {
    let [(left, old), (right, new)]: [(Vec<usize>, Vec<K>); 2] = [0, 1]
        .map(|side| rows[side].iter().enumerate().filter_map(|(index, &site)| Some((index, key(side, site)?))).unzip());
    let mut capture = Capture::new();
    let Ok(()) = patience::diff(&mut capture, &old, 0..old.len(), &new, 0..new.len());
    let equal = capture
        .ops()
        .iter()
        .filter(|op| op.tag() == similar::DiffTag::Equal)
        .flat_map(|op| op.old_range().zip(op.new_range()));
    let (mut pairs, mut next) = (Vec::new(), [0, 0]);
    for (left, right) in equal.map(|(old, new)| (left[old], right[new])) {
        pairs.extend(rest([&rows[0][next[0]..left], &rows[1][next[1]..right]]));
        pairs.push(Pair::Both(rows[0][left], rows[1][right]));
        next = [left + 1, right + 1];
    }
    pairs.extend(rest([&rows[0][next[0]..], &rows[1][next[1]..]]));
    pairs
}

/// `text`, with the words lit that `other` does not have in the same place.
fn marked(text: &str, other: &str) -> Text {
    fn words(text: &str) -> impl Iterator<Item = &str> {
        text.split_inclusive([' ', ',', '[', ']', '+', '*']).flat_map(|word| {
            let (word, mark) = word.split_at(word.trim_end_matches([' ', ',', '[', ']', '+', '*']).len());
            [word, mark]
        })
    }
    let pairs =
        words(text).zip(words(other).map(Some).chain(std::iter::repeat(None))).filter(|(word, _)| !word.is_empty());
    let runs = pairs.chunk_by(|&(word, other)| Some(word) != other);
    runs.into_iter()
        .map(|(is_lit, run)| Piece {
            text: run.map(|(word, _)| word).collect(),
            is_code: true,
            is_lit,
            ..Piece::default()
        })
        .collect()
}

/// What an effect does to locations, a step at a time.
fn steps(function: &Function, effect: &Effect) -> Vec<String> {
    let spaces = &function.spaces;
    let places = |runs: &mut dyn Iterator<Item = Bytes>, verb: &str| {
        runs.filter(|&run| !spaces.is_value(run)).map(|run| format!("{verb} {}", spaces.name(run))).collect_vec()
    };
    match effect {
        Effect::Copy(Side::After, copies) => {
            copies.iter().map(|copy| format!("{} ← {}", spaces.name(copy.to), spaces.name(copy.from))).collect()
        }
        Effect::Clobber(_) | Effect::Scramble(_) => {
            places(&mut effect.targets(), "destroys").into_iter().sorted().collect()
        }
        _ => [places(&mut effect.inputs(), "reads"), places(&mut effect.targets(), "writes")].concat(),
    }
}

/// What the allocation has each row and the entry do. A row's text need not show it: a dump may give the places of its
/// slots, or what is live at a call, somewhere else.
fn allocation(function: &Function) -> FxHashMap<Site, Vec<String>> {
    let mut all: FxHashMap<Site, Vec<String>> = FxHashMap::default();
    // An edge counts for the row that it leaves from.
    let owner = |site| function.inst_index(site).map_or(Site::Entry, |row| Site::Inst(function.block_of(site), row));
    let edges = (0..function.edges.len()).map(|edge| Site::Edge(EdgeId::new(edge)));
    for site in [Site::Entry].into_iter().chain(function.insts().map(|(site, _)| site)).chain(edges) {
        let site_steps = function.effects(site).iter().flat_map(|effect| steps(function, effect));
        let list = all.entry(owner(site)).or_default();
        match site {
            Site::Edge(edge) => list.extend(site_steps.map(|step| format!("{step} on {}", function.edge_label(edge)))),
            _ => list.extend(site_steps),
        }
    }
    for finding in function.findings.iter().filter(|finding| finding.rule.verdict.is_failure()) {
        all.entry(finding.site.map_or(Site::Entry, owner)).or_default().push(format!("breaks {}", finding.rule.name));
    }
    all
}

/// A row's text, and after it the steps that the other side lacks, or has in another order.
fn with_steps(text: &str, steps: &[String], other: &[String]) -> Text {
    let (counts, other_counts) = (steps.iter().counts(), other.iter().counts());
    let is_reordered = counts == other_counts;
    let extra =
        steps.iter().filter(|step| is_reordered || counts.get(step) > other_counts.get(step)).unique().join(", ");
    let mut pieces = marked(text, text);
    if !extra.is_empty() {
        pieces.push(Piece { text: format!("  ({extra})"), is_code: true, is_lit: true, ..Piece::default() });
    }
    pieces
}

fn summary(verdicts: [Verdict; 2], pass: Option<&str>, rows: &[ComparedRow]) -> String {
    let differing =
        |is_original: bool| rows.iter().filter(|row| row.differs && row.original.is_empty() != is_original).count();
    match (differing(true), differing(false)) {
        (0, 0) if verdicts[0] != verdicts[1] => {
            "No row differs, but the verdicts do: check each to see what else differs.".into()
        }
        (0, 0) if verdicts[0] == Verdict::Inconclusive => "No row differs in what was understood.".into(),
        (0, 0) if pass.is_some() => "The pass gives the same code in both.".into(),
        (0, 0) => "The two allocations are the same.".into(),
        (originals, moves) => format!(
            "Of {} rows, these differ: {originals} of the original program, and {moves} that {} inserted.",
            rows.len(),
            pass.unwrap_or("the allocator")
        ),
    }
}

fn warnings(units: [&Unit; 2], functions: &[Function; 2], pairs: &[Pair]) -> Vec<String> {
    let names = units.map(|unit| &unit.name);
    let mut warnings = Vec::new();
    if names[0] != names[1] {
        warnings.push(format!("These functions have different names, {} and {}.", names[0], names[1]));
    }
    for (unit, function) in units.into_iter().zip(functions).filter(|(_, function)| function.stage != Stage::Allocated)
    {
        let reason = function.findings.first().map_or("it has only one listing".into(), |it| it.message.to_string());
        warnings.push(format!("{} has no whole allocation to compare: {reason}.", unit.file_name(function.line)));
    }
    let original = |side: usize, site: Option<Site>| functions[side].inst(site?)?.before.as_ref();
    let differs =
        |pair: &&Pair| original(0, pair.as_ref().left().copied()) != original(1, pair.as_ref().right().copied());
    if let (count @ 1.., true) = (pairs.iter().filter(differs).count(), warnings.is_empty()) {
        warnings.push(format!(
            "These are not the same program: the code before differs in {count} of {} rows.",
            pairs.len()
        ));
    }
    warnings
}

/// A repair may have turned one side into `.ra` text, and then every row would differ from the dump's.
fn lower_alike(unit: &Unit, other: &Unit) -> Result<Function, InputError> {
    let function = unit.lower()?;
    if unit.format.name == "ra" || other.format.name != "ra" {
        return Ok(function);
    }
    Ok(Function { line: function.line, ..Draft::of_ra(&unit.name, print_ra(&function)).read()?.lower()? })
}

/// The function to compare with: one of the same name, or else the only one.
pub fn baseline<'a>(unit: &Unit, others: &'a [Unit]) -> Result<&'a Unit, InputError> {
    let baseline = others.iter().find(|other| other.name == unit.name).or(others.first().filter(|_| others.len() == 1));
    baseline.ok_or_else(|| InputError::new(format!("the other files have no function named {}", unit.name)))
}

pub fn compare(units: [&Unit; 2]) -> Result<Comparison, InputError> {
    let functions: [Function; 2] = [lower_alike(units[0], units[1])?, lower_alike(units[1], units[0])?];
    let reports = functions.each_ref().map(|function| diagnose(function).report);
    let row = |side: usize, site| functions[side].inst(site).expect("the sites are rows");
    let sites = functions.each_ref().map(|function| function.insts().map(|(site, _)| site).collect_vec());
    let apart = |[left, right]: [&[Site]; 2]| {
        left.iter().copied().map(Pair::Left).chain(right.iter().copied().map(Pair::Right)).collect()
    };
    let leftovers = |rows: [&[Site]; 2]| {
        align(rows, |side, site| Some((&row(side, site).operation, !row(side, site).is_inserted())), apart)
    };
    // Two compiles may number their values differently, and still give the same code.
    let same_code = |rows: [&[Site]; 2]| align(rows, |side, site| row(side, site).after.as_ref(), leftovers);
    let pairs = align([&sites[0], &sites[1]], |side, site| row(side, site).before.as_ref(), same_code);

    let allocations = functions.each_ref().map(allocation);
    let compared = |pair: &Pair| {
        let (left, right) = pair.clone().left_and_right();
        let rows = [left.map(|site| row(0, site)), right.map(|site| row(1, site))];
        let texts = rows.map(|row| row.and_then(|row| row.after.as_deref()).unwrap_or_default());
        let originals = rows.iter().flatten().filter_map(|row| row.before.as_deref()).dedup().collect_vec();
        let [left_steps, right_steps] =
            [(0, left), (1, right)].map(|(side, site)| site.map_or(&[][..], |site| &allocations[side][&site]));
        let sides = if texts[0] == texts[1] && left_steps != right_steps {
            [with_steps(texts[0], left_steps, right_steps), with_steps(texts[1], right_steps, left_steps)]
        } else {
            [marked(texts[0], texts[1]), marked(texts[1], texts[0])]
        };
        ComparedRow {
            skipped: 0,
            label: left
                .map(|site| functions[0].label(site))
                .or(right.map(|site| functions[1].label(site)))
                .unwrap_or_default(),
            pick: left.map(|site| Selection::of(&functions[0], site)),
            differs: texts[0] != texts[1] || left_steps != right_steps,
            is_guilty: [(0, left), (1, right)].map(|(side, site)| {
                let mut faults = reports[side].findings.iter().filter(|finding| finding.rule.verdict.is_failure());
                site.is_some() && faults.any(|finding| finding.guilty_site() == site)
            }),
            original: originals.join("  |  "),
            sides,
        }
    };
    let [left_steps, right_steps] = allocations.each_ref().map(|allocation| &allocation[&Site::Entry]);
    let entry = (left_steps != right_steps).then(|| ComparedRow {
        skipped: 0,
        label: functions[0].label(Site::Entry),
        pick: None,
        differs: true,
        is_guilty: [false; 2],
        original: "parameters arrive".into(),
        sides: [with_steps("", left_steps, right_steps), with_steps("", right_steps, left_steps)],
    });
    let all = entry.into_iter().chain(pairs.iter().map(compared)).collect_vec();
    let verdicts = reports.each_ref().map(|report| report.verdict);
    let summary = summary(verdicts, functions[0].pass.as_deref(), &all);
    let is_near = |index: usize| {
        all[index.saturating_sub(CONTEXT)..all.len().min(index + CONTEXT + 1)]
            .iter()
            .any(|row| row.differs || row.is_guilty.contains(&true))
    };
    let shown = (0..all.len()).filter(|&index| is_near(index));
    let rows = shown.scan(0, |next, index| {
        Some(ComparedRow { skipped: index - std::mem::replace(next, index + 1), ..all[index].clone() })
    });
    let titles = [0, 1].map(|side| format!("{}: {}", units[side].file_name(functions[side].line), verdicts[side]));
    Ok(Comparison { titles, summary, warnings: warnings(units, &functions, &pairs), rows: rows.collect() })
}
