//! `regscope open`: reads the files, and shows them in the page.

use crate::arguments::{Input, Serving};
use crate::server::{self, Server};
use crate::{Finished, Outcome, refuse, terminal};
use regscope::InputError;
use regscope_formats::{Case, Unit};
use regscope_view::choice::{PassChoice, most_interesting, narrow};
use std::collections::HashMap;
use std::io::{self, Write};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

const WATCH_INTERVAL: Duration = Duration::from_millis(250);

/// Returns only if it cannot serve.
pub fn open(input: Input, serving: Serving, is_watched: bool) -> Finished {
    if !server::has_page() {
        return refuse(server::no_page());
    }
    let (stamps, files) = (stamps(&input), input.load());
    let mut case = input.case(files.clone());
    if let Some(notice) = case.notice() {
        terminal::note(&notice);
    }
    let function = choose(&mut case, &input);
    terminal::complain(&case.errors);
    if case.units.is_empty() && !input.files.is_empty() {
        return (Outcome::Unreadable, Ok(()));
    }
    drop(case);

    let serve = || {
        let server = Server::bind(serving.port, files.sources, is_watched)?;
        let choices = [
            ("format", input.format.clone()),
            ("target", input.target.clone()),
            ("pass", input.pass.clone()),
            ("function", function.map(|index| index.to_string())),
        ];
        let choices = choices.into_iter().filter_map(|(name, value)| Some((name, value?)));
        let address = form_urlencoded::Serializer::new(server.address()?).extend_pairs(choices).finish();
        _ = writeln!(io::stdout(), "{address}");
        terminal::say("The page is served at that address until you press Ctrl-C.");
        if !serving.no_browser {
            // Some browsers do not return until they are closed.
            std::thread::spawn(|| open::that(address).map_err(|_| terminal::warn("no browser could be started")));
        }
        if is_watched {
            let server = server.clone();
            std::thread::spawn(move || watch(&input, &server, stamps));
        }
        server.serve()
    };
    match serve() {
        Ok(()) => (Outcome::Passed, Ok(())),
        Err(error) => {
            refuse(InputError::new(format!("cannot serve the page: {error}")).with_help("try another --port"))
        }
    }
}

/// The function's index in the page, which lists them all.
fn choose(case: &mut Case, Input { function, pass, .. }: &Input) -> Option<usize> {
    if function.is_none() && pass.is_none() {
        return None;
    }
    let start = |unit: &Unit| unit.spans.last().map(|part| (Arc::as_ptr(&part.source), part.first_line));
    let mut indexes: HashMap<_, _> = case.units.iter().enumerate().map(|(index, unit)| (start(unit), index)).collect();
    narrow(case, function.as_deref());
    let mut choice = PassChoice::new(pass.as_deref());
    for unit in std::mem::take(&mut case.units) {
        let index = indexes[&start(&unit)];
        for pair in choice.choose(vec![unit]) {
            indexes.insert(start(&pair), index);
            case.units.push(pair);
        }
    }
    case.errors.extend(choice.error());
    Some(indexes[&start(&most_interesting(case)?)])
}

type Stamps = Vec<(u64, Option<SystemTime>)>;

fn stamps(input: &Input) -> Stamps {
    input.paths().flat_map(std::fs::metadata).map(|about| (about.len(), about.modified().ok())).collect()
}

/// Polls, because a compiler may replace a file or write to it over a network, and few notifiers see both.
fn watch(input: &Input, server: &Server, mut served: Stamps) {
    let mut last = served.clone();
    loop {
        std::thread::sleep(WATCH_INTERVAL);
        let earlier = std::mem::replace(&mut last, stamps(input));
        // A file that still changes is still being written.
        if last == earlier && last != served {
            served.clone_from(&last);
            let files = input.load();
            // `2> dump` empties the file long before the compiler writes to it. The page keeps what it has.
            if !input.case(files.clone()).units.is_empty() {
                server.replace(files.sources);
            }
        }
    }
}
