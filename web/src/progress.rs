//! What the student has done. Every tab and every embedded exercise shares one record of it in local storage.

use gloo::utils::window;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

const KEY: &str = "regscope-progress-1";
const LARGE_TYPE: &str = "regscope-large-type";

fn storage() -> Option<web_sys::Storage> {
    window().local_storage().ok().flatten()
}

pub fn wants_large_type() -> bool {
    storage().and_then(|storage| storage.get_item(LARGE_TYPE).ok()?).is_some_and(|wish| wish == "true")
}

/// A browser that refuses has lost no work.
pub fn keep_large_type(is_large: bool) {
    _ = storage().map(|storage| storage.set_item(LARGE_TYPE, &is_large.to_string()));
}

/// `docs/links.md` describes it. Exercises go by [`Origin::key`](crate::address::Origin::key).
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Progress {
    pub solved: BTreeSet<String>,
    /// What was last typed into an exercise.
    pub typed: BTreeMap<String, String>,
    /// The lessons whose exercises are all solved.
    pub finished: BTreeSet<String>,
    /// The keys of `typed` that storage has refused, so that what it holds for them is older.
    #[serde(skip)]
    unsaved: BTreeSet<String>,
}

pub struct Refused;

impl Progress {
    pub fn load() -> Self {
        let text = storage().and_then(|storage| storage.get_item(KEY).ok()?);
        text.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default()
    }

    /// Where `typed` has the number of registers of the playground with this key.
    pub fn registers_key(key: &str) -> String {
        format!("{key} registers")
    }

    /// Takes in what other tabs have stored.
    pub fn refresh(&mut self) {
        let stored = Self::load();
        self.solved.extend(stored.solved);
        self.finished.extend(stored.finished);
        self.typed.extend(stored.typed.into_iter().filter(|(key, _)| !self.unsaved.contains(key)));
    }

    pub fn set_typed(&mut self, key: String, text: String) {
        self.unsaved.insert(key.clone());
        self.typed.insert(key, text);
    }

    /// Adds this tab's work to what is stored.
    pub fn save(&mut self) -> Result<(), Refused> {
        self.refresh();
        let text = serde_json::to_string(self).expect("plain data serialises");
        let storage = storage().ok_or(Refused)?;
        storage.set_item(KEY, &text).map_err(|_| Refused)?;
        self.unsaved.clear();
        Ok(())
    }
}
