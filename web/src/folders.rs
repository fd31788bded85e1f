//! The files in a folder that is dropped on the page.

use crate::files::{FileHandle, unreadable};
use js_sys::{Array, Promise};
use wasm_bindgen::JsCast;
use wasm_bindgen_futures::JsFuture;
use web_sys::{DataTransfer, FileSystemDirectoryEntry, FileSystemEntry, FileSystemFileEntry};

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

/// One that cannot be had is there as its error.
pub async fn files(mut entries: Vec<FileSystemEntry>) -> Vec<FileHandle> {
    let mut files = Vec::new();
    while let Some(entry) = entries.pop() {
        let name = entry.full_path().trim_start_matches('/').to_owned();
        let refused = || FileHandle::from_error(&unreadable(&name, "the browser was refused"));
        if !entry.is_directory() {
            files.push(file(entry.unchecked_ref(), &name).await.unwrap_or_else(refused));
        } else if let Some(members) = members(entry.unchecked_ref()).await {
            entries.extend(members);
        } else {
            files.push(refused());
        }
    }
    files.sort_by_cached_key(|FileHandle(file)| file.name());
    files
}

async fn members(folder: &FileSystemDirectoryEntry) -> Option<Vec<FileSystemEntry>> {
    let (reader, mut members) = (folder.create_reader(), Vec::new());
    // A browser gives them a hundred at a time.
    loop {
        let next = Promise::new(&mut |give, fail| _ = reader.read_entries_with_callback_and_callback(&give, &fail));
        let some: Array = JsFuture::from(next).await.ok()?.unchecked_into();
        if some.length() == 0 {
            return Some(members);
        }
        members.extend(some.iter().map(JsCast::unchecked_into));
    }
}

async fn file(entry: &FileSystemFileEntry, name: &str) -> Option<FileHandle> {
    let file = Promise::new(&mut |give, fail| entry.file_with_callback_and_callback(&give, &fail));
    FileHandle::from_part(name, &JsFuture::from(file).await.ok()?, "")
}
