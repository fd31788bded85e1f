//! Seeded edits of one line of a MIR function, made with no knowledge of any rule.

use fastrand::Rng;
use itertools::Itertools;

const FLAGS: [&str; 7] = ["killed", "undef", "dead", "renamable", "implicit", "def", "early-clobber"];

/// The file with one of its functions alone, edited; and the old line and the new.
pub fn edit(mir: &str, seed: u64) -> Option<(String, String)> {
    let random = &mut Rng::with_seed(seed);
    let mut documents = mir.split("\n---\n");
    let module = documents.next()?;
    let (head, body) = random.choice(documents.collect_vec())?.split_once("\nbody:")?;
    let mut lines = body.lines().map(String::from).collect_vec();
    let code = lines
        .iter()
        .positions(|line| line.starts_with("    ") && !line.trim().is_empty() && !line.contains("DBG_"))
        .collect_vec();
    let index = *random.choice(&code)?;
    let others = code.iter().map(|&other| lines[other].as_str()).collect_vec();
    let new = (0..20).filter_map(|_| edit_line(&lines[index], &others, random)).find(|new| *new != lines[index])?;
    let description = format!("{}  =>  {}", lines[index].trim(), new.trim());
    lines[index] = new;
    Some((format!("{module}\n---\n{head}\nbody:{}\n", lines.join("\n")), description))
}

/// Words of one kind may stand for each other.
fn kind(word: &str) -> Option<&'static str> {
    Some(match word.as_bytes() {
        [b'%', b'0'..=b'9', ..] => "virtual",
        [b'$', ..] => "physical",
        [b'%', b'b', b'b', ..] => "block",
        [b'A'..=b'Z', ..] => "opcode",
        [b'0'..=b'9' | b'-', ..] => "number",
        _ => return None,
    })
}

fn edit_line(line: &str, others: &[&str], random: &mut Rng) -> Option<String> {
    let mut words = line.trim().split(' ').map(String::from).collect_vec();
    let at = random.usize(..words.len());
    let (original, comma) = words[at].strip_suffix(',').map_or((words[at].clone(), ""), |word| (word.into(), ","));
    let mut another = |fits: &dyn Fn(&str) -> bool| {
        let words = others.iter().flat_map(|line| line.split([' ', ','])).filter(|word| fits(word));
        random.choice(words.collect_vec()).map(String::from)
    };
    let is_register = |word: &str| matches!(kind(word), Some("virtual" | "physical"));
    let (alike, any, typed) = (
        another(&|word| kind(word) == kind(&original)),
        another(&is_register),
        another(&|word| is_register(word) && word.contains(':')),
    );
    match random.u32(..12) {
        0 => return Some(String::new()),
        1 => return Some(format!("{line}\n{line}")),
        2 => return random.choice(others).map(|other| format!("{other}\n{line}")),
        3..=5 => words[at] = kind(&original).and(alike)? + comma,
        6 if is_register(&original) => words.insert(at, random.choice(FLAGS)?.into()),
        7 if FLAGS.contains(&&*original) || !comma.is_empty() => drop(words.remove(at)),
        8 if !comma.is_empty() => words.insert(at + 1, any? + ","),
        9 if is_register(&original) => words[at] = format!("7{comma}"),
        10 if kind(&original) == Some("number") => words[at] = any? + comma,
        11 => {
            words[at] = format!(
                "{}:{}{comma}",
                original.split_once(':').filter(|_| is_register(&original))?.0,
                typed?.split_once(':')?.1
            )
        }
        _ => return None,
    }
    Some(format!("    {}", words.join(" ")))
}
