//! The address bar, which always names the case and the user's place in it.

use gloo::utils::{history, window};
use regscope_formats::Options;
use regscope_view::data::Bookmark;
use regscope_view::link;
use std::cell::RefCell;
use wasm_bindgen::JsValue;

thread_local! {
    /// What the bar held when the page last read or wrote it.
    static KNOWN: RefCell<String> = RefCell::default();
}

fn hash() -> String {
    window().location().hash().unwrap_or_default()
}

/// Where a case's files come from.
#[derive(Clone, Debug, PartialEq)]
pub enum Origin {
    Example(String),
    /// This browser's storage.
    Local(u64),
    /// A link's version and compressed case.
    Link {
        version: String,
        packed: String,
    },
    /// One of the page's own lessons.
    Lesson(String),
    /// A teacher's lesson, compressed.
    Handout(String),
    /// The files of a `regscope open`, by its secret.
    Served(String),
}

fn digest(packed: &str) -> String {
    format!("{} {}", packed.len(), packed.get(packed.len().saturating_sub(32)..).unwrap_or(packed))
}

impl Origin {
    /// Names one of its functions in storage. A link ends in the checksum of its case.
    pub fn key(&self, function: usize) -> String {
        match self {
            Self::Example(id) => format!("example {id} {function}"),
            Self::Local(key) => format!("local {key} {function}"),
            Self::Link { packed, .. } => format!("link {}", digest(packed)),
            Self::Lesson(name) => format!("lesson {name} {function}"),
            Self::Handout(packed) => format!("handout {} {function}", digest(packed)),
            Self::Served(secret) => format!("served {secret} {function}"),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Address {
    pub origin: Origin,
    pub options: Options,
    /// `None` opens the first function that fails.
    pub function: Option<usize>,
    pub bookmark: Bookmark,
    /// The key in storage of the files that the Compare pane has.
    pub compared: Option<u64>,
}

impl Address {
    pub fn new(origin: Origin) -> Self {
        Self { origin, options: Options::default(), function: None, bookmark: Bookmark::default(), compared: None }
    }

    /// `None` is the first-visit screen.
    pub fn current() -> Option<Self> {
        KNOWN.set(hash());
        let hash = Some(hash()).filter(|hash| !hash.is_empty());
        let hash = hash.or_else(|| Some(format!("#{}", crate::bundle::current()?.fragment)))?;
        Self::parse(hash.strip_prefix('#')?)
    }

    /// The lesson that a pasted link names, wherever its page is.
    pub fn of_lesson_link(text: &str) -> Option<Self> {
        let (page, fragment) = text.trim().trim_matches(['<', '>']).split_once('#')?;
        let is_link = page.is_empty() || (page.contains("://") && !page.contains(char::is_whitespace));
        let address = Self::parse(&fragment.split_whitespace().collect::<String>()).filter(|_| is_link)?;
        matches!(address.origin, Origin::Lesson(_) | Origin::Handout(_)).then_some(address)
    }

    fn parse(fragment: &str) -> Option<Self> {
        let get = |name| link::parameter(fragment, name);
        let origin = match (get("v"), get("example"), get("lesson")) {
            (Some(version), _, Some(packed)) if version == link::VERSION => Origin::Handout(packed),
            (Some(version), ..) => Origin::Link { version, packed: get("case").unwrap_or_default() },
            (_, Some(id), _) => Origin::Example(id),
            (.., Some(name)) => Origin::Lesson(name),
            _ => get("served").map(Origin::Served).or_else(|| Some(Origin::Local(get("local")?.parse().ok()?)))?,
        };
        let function = get("function").and_then(|index| index.parse().ok());
        let options = Options { format: get("format"), target: get("target") };
        let compared = get("with").and_then(|key| key.parse().ok());
        Some(Self { origin, options, function, bookmark: Bookmark::from_query(fragment), compared })
    }

    pub fn fragment(&self) -> String {
        let mut query = form_urlencoded::Serializer::new(String::new());
        match &self.origin {
            Origin::Example(id) => query.append_pair("example", id),
            Origin::Local(key) => query.append_pair("local", &key.to_string()),
            Origin::Link { version, .. } => query.append_pair("v", version),
            Origin::Lesson(name) => query.append_pair("lesson", name),
            Origin::Handout(_) => query.append_pair("v", link::VERSION),
            Origin::Served(secret) => query.append_pair("served", secret),
        };
        query.extend_pairs(self.options.format.iter().map(|format| ("format", format)));
        query.extend_pairs(self.options.target.iter().map(|target| ("target", target)));
        let (index, case) = match &self.origin {
            Origin::Link { packed, .. } => (None, format!("case={packed}")),
            Origin::Handout(packed) => (self.function, format!("lesson={packed}")),
            _ => (self.function, String::new()),
        };
        query.extend_pairs(index.map(|index| ("function", index.to_string())));
        query.extend_pairs(self.compared.map(|key| ("with", key.to_string())));
        let parts = [query.finish(), self.bookmark.to_query(), case];
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("&")
    }

    pub fn write(&self, is_new_entry: bool) {
        // Back changes the bar some time before the page is told. That entry is not ours to overwrite.
        if !is_new_entry && KNOWN.with_borrow(|known| *known != hash()) {
            return;
        }
        let url = Some(format!("#{}", self.fragment()));
        let write =
            if is_new_entry { web_sys::History::push_state_with_url } else { web_sys::History::replace_state_with_url };
        // A browser may refuse an address that is too long or changes too often. The page works without.
        _ = write(&history(), &JsValue::NULL, "", url.as_deref());
        KNOWN.set(hash());
    }
}

/// The address of this copy of the page.
pub fn page() -> String {
    window().location().href().unwrap_or_default().split(['?', '#']).next().unwrap_or_default().into()
}

/// Whether the address has a switch before its `#`, such as `?embed`.
pub fn has_switch(name: &str) -> bool {
    link::parameter(window().location().search().unwrap_or_default().trim_start_matches('?'), name).is_some()
}
