//! Share links. `docs/links.md` describes the format; every later release must open version 1.

use crate::Draft;
use crate::data::{Bookmark, Density, Pane, Scope, Selection, StepName};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use regscope_formats::{Case, InputError, Options, Source, Surroundings, Unit};

pub const VERSION: &str = "1";
const MAX_UNPACKED_BYTES: usize = 64 << 20;
/// The most that a GitHub comment holds.
const COMMENT_LIMIT: usize = 65_536;
/// The longest address that Chromium opens.
const BROWSER_LIMIT: usize = 2 << 20;

/// Where the page is hosted, if the build was told.
pub const PUBLIC_PAGE: Option<&str> = option_env!("REGSCOPE_PAGE_URL");
pub const LOCAL_PAGE: &str = "http://127.0.0.1:8080/";

/// For whoever is sent a link that [is private](is_private).
pub const HOW_TO_OPEN: &str = "This link names the sender's own machine. To open it elsewhere, run `regscope open` with the \
    link in quotes, or paste it into any copy of the page. The HTML export needs only a browser.";

/// Whether the address leads nowhere on another machine.
pub fn is_private(address: &str) -> bool {
    let host = address.split("://").nth(1).unwrap_or_default();
    ["127.", "localhost", "[::1]", "/"].iter().any(|prefix| host.starts_with(prefix))
}

struct Opened {
    sources: Vec<Source>,
    options: Options,
    surroundings: Surroundings,
    bookmark: Bookmark,
}

/// The compressed case: its own lines of the dump and no result, so that a newer solver judges it afresh.
pub fn pack(unit: &Unit) -> String {
    let mut draft = Draft::of(unit);
    // The folders are nobody else's business.
    for file in &mut draft.files {
        file.name = file.name.rsplit(['/', '\\']).next().unwrap_or_default().into();
    }
    draft.surroundings.drop_folders();
    let json = serde_json::to_vec(&draft).expect("plain data serialises");
    compress(&json)
}

pub fn compress(bytes: &[u8]) -> String {
    URL_SAFE_NO_PAD.encode(miniz_oxide::deflate::compress_to_vec_zlib(bytes, 9))
}

fn cut_off() -> InputError {
    let error = InputError::new("this link is cut off or damaged");
    error.with_help("copy all of it; where a program shortens long links, send the dump or a .ra file instead")
}

pub fn decompress(packed: &str) -> Result<Vec<u8>, InputError> {
    let packed = URL_SAFE_NO_PAD.decode(packed).map_err(|_| cut_off())?;
    miniz_oxide::inflate::decompress_to_vec_zlib_with_limit(&packed, MAX_UNPACKED_BYTES).map_err(|error| {
        match error.status {
            miniz_oxide::inflate::TINFLStatus::HasMoreOutput => {
                InputError::new(format!("this link unpacks to more than the limit of {} MB", MAX_UNPACKED_BYTES >> 20))
            }
            _ => cut_off(),
        }
    })
}

/// The part of a link after `#`. The case comes last, so that its checksum exposes any cut.
pub fn fragment(packed: &str, bookmark: &Bookmark) -> String {
    let place = bookmark.to_query();
    format!("v={VERSION}&{place}{}case={packed}", if place.is_empty() { "" } else { "&" })
}

pub fn url(page: &str, unit: &Unit, bookmark: &Bookmark) -> String {
    format!("{}#{}", page.split('#').next().unwrap_or_default(), fragment(&pack(unit), bookmark))
}

/// The fragment of `text`, if that is a share link or a fragment of one.
pub fn find(text: &str) -> Option<&str> {
    let (address, fragment) = text.trim().trim_matches(['<', '>']).split_once('#')?;
    let is_address = address.is_empty() || (address.contains("://") && !address.contains(char::is_whitespace));
    (is_address && fragment.starts_with("v=")).then_some(fragment)
}

pub fn parameter(fragment: &str, name: &str) -> Option<String> {
    form_urlencoded::parse(fragment.as_bytes()).find(|(key, _)| key == name).map(|(_, value)| value.into_owned())
}

pub fn length_warning(length: usize) -> Option<String> {
    let problem = match length {
        _ if length > BROWSER_LIMIT => "more than a browser opens",
        _ if length > COMMENT_LIMIT => "more than an issue comment holds",
        _ => return None,
    };
    Some(format!("This link has {length} characters, {problem}. Attach it as a file, or send the dump instead."))
}

/// Reads files together, except that each link among them stands alone. Also gives the first link's place.
pub fn read_case(
    files: impl IntoIterator<Item = Result<Source, InputError>>,
    options: &Options,
) -> (Case, Option<Bookmark>) {
    let (mut case, mut dumps, mut bookmark) = (Case::default(), Vec::new(), None);
    for file in files {
        match file.map(|source| (find(&source.text).map(open), source)) {
            Ok((None, source)) => dumps.push(source),
            Ok((Some(Ok(mut link)), _)) => {
                if options.target.is_some() {
                    link.surroundings.forget_target();
                }
                let earlier = case.units.len();
                case.add(
                    link.sources,
                    &Options { target: options.target.clone().or(link.options.target), ..link.options },
                );
                for unit in &mut case.units[earlier..] {
                    link.surroundings.restore(unit);
                }
                bookmark.get_or_insert(link.bookmark);
            }
            Ok((Some(Err(error)), _)) | Err(error) => case.errors.push(error),
        }
    }
    case.add(dumps, options);
    (case, bookmark)
}

fn open(fragment: &str) -> Result<Opened, InputError> {
    // Mail and chat programs wrap long lines.
    let fragment: String = fragment.split_whitespace().collect();
    let version = parameter(&fragment, "v").unwrap_or_default();
    if version != VERSION && !version.is_empty() {
        let error =
            InputError::new(format!("this link is of version {version}, made by a newer regscope than this one"));
        return Err(error.with_help("update regscope, or open the link at the address that it names"));
    }
    if parameter(&fragment, "lesson").is_some() {
        return Err(InputError::new("this link holds a lesson").with_help("open it in a browser's address bar"));
    }
    let json = decompress(&parameter(&fragment, "case").ok_or_else(cut_off)?)?;
    let draft = serde_json::from_slice(&json)
        .ok()
        .filter(|draft: &Draft| (1..=4).contains(&draft.files.len()))
        .ok_or_else(cut_off)?;
    let (sources, options) = draft.sources()?;
    Ok(Opened { sources, options, surroundings: draft.surroundings, bookmark: Bookmark::from_query(&fragment) })
}

impl Bookmark {
    pub fn to_query(&self) -> String {
        let mut query = form_urlencoded::Serializer::new(String::new());
        query.extend_pairs(self.pass.iter().map(|pass| ("pass", pass)));
        match &self.step {
            Some(StepName::Entry) => drop(query.append_pair("step", "entry")),
            Some(StepName::Visit { block, instruction, visit }) => {
                query.append_pair("block", block);
                query.extend_pairs(instruction.iter().map(|id| ("instruction", id)));
                query.append_pair("visit", &visit.to_string());
            }
            None => {}
        }
        let picked: Vec<(&str, &String)> = match &self.selection {
            Some(Selection::Value(value)) => vec![("value", value)],
            Some(Selection::Location(location)) => vec![("location", location)],
            Some(Selection::Equation(value, location)) => vec![("value", value), ("location", location)],
            Some(Selection::Instruction(block, id)) => vec![("in", block), ("at", id)],
            Some(Selection::Block(block)) => vec![("in", block)],
            None => Vec::new(),
        };
        query.extend_pairs(picked);
        query.extend_pairs(match &self.pin {
            Some(Selection::Value(value)) => Some(("pin-value", value)),
            Some(Selection::Location(location)) => Some(("pin-location", location)),
            _ => None,
        });
        query.extend_pairs((self.finding > 0).then(|| ("finding", self.finding.to_string())));
        query.extend_pairs(self.density.map(|density| ("equations", density.as_str())));
        query.extend_pairs((self.scope != Scope::All).then(|| ("show", self.scope.as_str())));
        query.extend_pairs((self.pane != Pane::Graph).then(|| ("pane", self.pane.as_str())));
        query.finish()
    }

    /// What it does not understand is left out: a place is never a reason to refuse a case.
    pub fn from_query(query: &str) -> Self {
        let get = |name| parameter(query, name);
        let number = |name| get(name).and_then(|digits| digits.parse().ok());
        let step = match get("block") {
            Some(block) => {
                Some(StepName::Visit { block, instruction: get("instruction"), visit: number("visit").unwrap_or(1) })
            }
            None => get("step").map(|_| StepName::Entry),
        };
        let selection = match (get("value"), get("location"), get("in"), get("at")) {
            (Some(value), Some(location), ..) => Some(Selection::Equation(value, location)),
            (Some(value), ..) => Some(Selection::Value(value)),
            (_, Some(location), ..) => Some(Selection::Location(location)),
            (.., Some(block), Some(id)) => Some(Selection::Instruction(block, id)),
            (.., block, _) => block.map(Selection::Block),
        };
        let density =
            get("equations").and_then(|name| Density::ALL.into_iter().find(|density| density.as_str() == name));
        let scope =
            Scope::ALL.into_iter().find(|scope| get("show").as_deref() == Some(scope.as_str())).unwrap_or_default();
        let pane = Pane::ALL.into_iter().find(|pane| get("pane").as_deref() == Some(pane.as_str())).unwrap_or_default();
        Self {
            pass: get("pass"),
            step,
            selection,
            pin: get("pin-value").map(Selection::Value).or(get("pin-location").map(Selection::Location)),
            finding: number("finding").unwrap_or(0),
            density,
            scope,
            pane,
            conceals: false,
        }
    }
}
