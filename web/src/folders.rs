//! The files in a folder that is dropped on the page.

use crate::protocol::FileHandle;
use js_sys::{Array, Promise};
use wasm_bindgen::JsCast;
use wasm_bindgen_futures::JsFuture;
use web_sys::{DataTransfer, File, FileSystemDirectoryEntry, FileSystemEntry, FileSystemFileEntry};

/// What was dropped, if any of it is a folder. A drop's entries must be taken while its event lasts.
pub fn entries(data: &DataTransfer) -> Option<Vec<FileSystemEntry>> {
    let items = data.items();
    let entries: Vec<_> =
        (0..items.length()).filter_map(|index| items.get(index)?.webkit_get_as_entry().ok()?).collect();
    entries.iter().any(FileSystemEntry::is_directory).then_some(entries)
}

/// A file from a folder has the folder in its name, which no other file can.
pub fn is_from_folder(name: &str) -> bool {
    name.contains('/')
}

pub async fn files(mut entries: Vec<FileSystemEntry>) -> Vec<FileHandle> {
    let mut files = Vec::new();
    while let Some(entry) = entries.pop() {
        if entry.is_directory() {
            entries.extend(members(entry.unchecked_ref()).await);
        } else {
            files.extend(file(entry.unchecked_ref()).await);
        }
    }
    files.sort_by_cached_key(|FileHandle(file)| file.name());
    files
}

async fn members(folder: &FileSystemDirectoryEntry) -> Vec<FileSystemEntry> {
    let (reader, mut members) = (folder.create_reader(), Vec::new());
    // A browser gives them a hundred at a time.
    let next = || {
        JsFuture::from(Promise::new(&mut |give, fail| _ = reader.read_entries_with_callback_and_callback(&give, &fail)))
    };
    while let Some(some) = next().await.ok().map(Array::unchecked_from_js).filter(|some: &Array| some.length() > 0) {
        members.extend(some.iter().map(JsCast::unchecked_into));
    }
    members
}

async fn file(entry: &FileSystemFileEntry) -> Option<FileHandle> {
    let file = JsFuture::from(Promise::new(&mut |give, fail| entry.file_with_callback_and_callback(&give, &fail)))
        .await
        .ok()?;
    File::new_with_blob_sequence(&Array::of1(&file), entry.full_path().trim_start_matches('/')).ok().map(FileHandle)
}
