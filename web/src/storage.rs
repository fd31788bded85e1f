//! The files that were last opened, kept in this browser so that reload and Back find them.
//!
//! So are edits. `docs/links.md` describes both databases.

use crate::files::FileHandle;
use crate::lease;
use regscope_view::Draft;
use rexie::{ObjectStore, Rexie, Transaction, TransactionMode};
use std::cell::RefCell;
use std::rc::Rc;
use wasm_bindgen::{JsCast, JsValue};

const STORE: &str = "cases";
const DRAFTS: &str = "drafts";
const KEPT: usize = 8;

async fn database() -> rexie::Result<Rexie> {
    Rexie::builder("regscope").version(1).add_object_store(ObjectStore::new(STORE)).build().await
}

pub fn new_key() -> u64 {
    js_sys::Date::now() as u64
}

/// Forgets the oldest cases, but none that a tab has open or that has edits, which would be lost with it.
pub async fn save(key: u64, files: Vec<FileHandle>) -> rexie::Result<()> {
    let (open, edited) = (lease::held().await, edited_keys().await?);
    let is_needed = |old: u64| {
        let drafts = format!("local {old} ");
        old == key || open.contains(&lease::name(old)) || edited.iter().any(|draft| draft.starts_with(&drafts))
    };
    let transaction = database().await?.transaction(&[STORE], TransactionMode::ReadWrite)?;
    let store = transaction.store(STORE)?;
    let files: js_sys::Array = files.into_iter().map(|FileHandle(file)| file).collect();
    store.put(&files, Some(&JsValue::from(key as f64))).await?;
    for old in store.get_all_keys(None, None).await?.into_iter().rev().skip(KEPT) {
        if !old.as_f64().is_some_and(|old| is_needed(old as u64)) {
            store.delete(old).await?;
        }
    }
    commit(transaction).await
}

/// A write past the quota succeeds, and its transaction is then aborted.
async fn commit(transaction: Transaction) -> rexie::Result<()> {
    if transaction.done().await?.is_committed() { Ok(()) } else { Err(rexie::Error::TransactioncommitFailed) }
}

pub async fn load(key: u64) -> Option<Vec<FileHandle>> {
    let transaction = database().await.ok()?.transaction(&[STORE], TransactionMode::ReadOnly).ok()?;
    let files: js_sys::Array = transaction.store(STORE).ok()?.get((key as f64).into()).await.ok()??.dyn_into().ok()?;
    files.iter().map(|file| file.dyn_into().ok().map(FileHandle)).collect()
}

/// Each case's key and the names of its files, the newest first.
pub async fn list() -> rexie::Result<Vec<(u64, Vec<String>)>> {
    let transaction = database().await?.transaction(&[STORE], TransactionMode::ReadOnly)?;
    let case = |(key, files): (JsValue, JsValue)| {
        let files = files.dyn_into::<js_sys::Array>().ok()?;
        let names = files.iter().filter_map(|file| Some(file.dyn_into::<web_sys::File>().ok()?.name()));
        Some((key.as_f64()? as u64, names.collect()))
    };
    Ok(transaction.store(STORE)?.scan(None, None, None, None).await?.into_iter().rev().filter_map(case).collect())
}

async fn drafts() -> rexie::Result<Rexie> {
    Rexie::builder("regscope-drafts").version(1).add_object_store(ObjectStore::new(DRAFTS)).build().await
}

async fn edited_keys() -> rexie::Result<Vec<String>> {
    let transaction = drafts().await?.transaction(&[DRAFTS], TransactionMode::ReadOnly)?;
    Ok(transaction.store(DRAFTS)?.get_all_keys(None, None).await?.iter().filter_map(JsValue::as_string).collect())
}

fn parse_draft(stored: Option<JsValue>) -> Option<Draft> {
    serde_json::from_str(&stored?.as_string()?).ok()
}

/// The stored draft as this tab last read or wrote it.
pub type Known = Rc<RefCell<Option<Rc<Draft>>>>;

pub enum Saved {
    Done,
    /// Another tab has stored an edit since, which stays.
    Conflict,
}

/// `None` forgets the one that is there.
pub async fn save_draft(key: String, draft: Option<Rc<Draft>>, known: Known) -> rexie::Result<Saved> {
    let transaction = drafts().await?.transaction(&[DRAFTS], TransactionMode::ReadWrite)?;
    let (store, key) = (transaction.store(DRAFTS)?, JsValue::from(key));
    let stored = parse_draft(store.get(key.clone()).await?).map(Rc::new);
    if stored.is_some() && stored != *known.borrow() && stored != draft {
        return Ok(Saved::Conflict);
    }
    match &draft {
        Some(draft) => {
            let json = serde_json::to_string(&**draft).expect("plain data serialises");
            store.put(&json.into(), Some(&key)).await?;
        }
        None => store.delete(key).await?,
    }
    // This tab's next write may start before it hears that this one is done.
    let previous = known.replace(draft);
    if let Err(error) = commit(transaction).await {
        known.replace(previous);
        return Err(error);
    }
    Ok(Saved::Done)
}

pub async fn load_draft(key: &str) -> Option<Draft> {
    let transaction = drafts().await.ok()?.transaction(&[DRAFTS], TransactionMode::ReadOnly).ok()?;
    parse_draft(transaction.store(DRAFTS).ok()?.get(key.into()).await.ok()?)
}
