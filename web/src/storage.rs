//! The files that were last opened, kept in this browser so that reload and Back find them.
//!
//! So are edits. `docs/links.md` describes both databases.

use crate::protocol::FileHandle;
use regscope_view::Draft;
use rexie::{ObjectStore, Rexie, TransactionMode};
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

pub async fn save(key: u64, files: Vec<FileHandle>) -> rexie::Result<()> {
    let transaction = database().await?.transaction(&[STORE], TransactionMode::ReadWrite)?;
    let store = transaction.store(STORE)?;
    let files: js_sys::Array = files.into_iter().map(|FileHandle(file)| file).collect();
    store.put(&files, Some(&JsValue::from(key as f64))).await?;
    for old in store.get_all_keys(None, None).await?.into_iter().rev().skip(KEPT) {
        store.delete(old).await?;
    }
    transaction.done().await.map(drop)
}

pub async fn load(key: u64) -> Option<Vec<FileHandle>> {
    let transaction = database().await.ok()?.transaction(&[STORE], TransactionMode::ReadOnly).ok()?;
    let files: js_sys::Array = transaction.store(STORE).ok()?.get((key as f64).into()).await.ok()??.dyn_into().ok()?;
    files.iter().map(|file| file.dyn_into().ok().map(FileHandle)).collect()
}

async fn drafts() -> rexie::Result<Rexie> {
    Rexie::builder("regscope-drafts").version(1).add_object_store(ObjectStore::new(DRAFTS)).build().await
}

/// `None` forgets the one that is there.
pub async fn save_draft(key: String, draft: Option<Rc<Draft>>) -> rexie::Result<()> {
    let transaction = drafts().await?.transaction(&[DRAFTS], TransactionMode::ReadWrite)?;
    let store = transaction.store(DRAFTS)?;
    match draft {
        Some(draft) => {
            _ = store
                .put(&serde_json::to_string(&*draft).expect("plain data serialises").into(), Some(&key.into()))
                .await?
        }
        None => store.delete(key.into()).await?,
    }
    transaction.done().await.map(drop)
}

pub async fn load_draft(key: &str) -> Option<Draft> {
    let transaction = drafts().await.ok()?.transaction(&[DRAFTS], TransactionMode::ReadOnly).ok()?;
    serde_json::from_str(&transaction.store(DRAFTS).ok()?.get(key.into()).await.ok()??.as_string()?).ok()
}
