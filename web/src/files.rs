//! Files as they pass between the page, the workers and the browser's storage.

use gloo::file::{Blob, ObjectUrl};
use gloo::timers::callback::Timeout;
use js_sys::{Array, Uint8Array};
use regscope_formats::{InputError, Source};
use regscope_view::data::ServedCase;
use serde::{Deserialize, Serialize};
use std::fmt::Display;
use wasm_bindgen::{JsCast, JsValue};
use wasm_bindgen_futures::JsFuture;
use web_sys::{FileList, FilePropertyBag, HtmlAnchorElement};

pub const SLICE_BYTES: u64 = 4 << 20;
/// The page keeps every function's text, so that any can be shown.
const MAX_FILE_BYTES: u64 = 512 << 20;
pub const PAST_LIMIT: &str = "use `regscope check`, or have the compiler dump fewer functions";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileHandle(#[serde(with = "serde_wasm_bindgen::preserve")] pub web_sys::File);

impl FileHandle {
    pub fn from_text(name: &str, text: &str) -> Self {
        Self::from(gloo::file::File::new(name, text))
    }

    pub fn from_part(name: &str, part: &JsValue, media_type: &str) -> Option<Self> {
        Self::from_parts(name, &Array::of1(part), media_type)
    }

    fn from_parts(name: &str, parts: &Array, media_type: &str) -> Option<Self> {
        let options = FilePropertyBag::new();
        options.set_type(media_type);
        web_sys::File::new_with_blob_sequence_and_options(parts, name, &options).ok().map(Self)
    }

    /// Stands for a file that cannot be had, so that its error is stored and read with the others.
    pub fn from_error(error: &InputError) -> Self {
        let json = serde_json::to_string(error).expect("plain data serialises");
        let name = error.file.as_deref().unwrap_or_default();
        Self::from(gloo::file::File::new_with_options(name, json.as_str(), Some(ServedCase::UNREADABLE), None))
    }

    pub fn is_error(&self) -> bool {
        self.0.type_() == ServedCase::UNREADABLE
    }

    pub fn size(&self) -> u64 {
        self.0.size() as u64
    }

    pub fn check_size(&self) -> Result<(), InputError> {
        if self.size() > MAX_FILE_BYTES {
            let message = format!("the file is larger than the page's limit of {} MB", MAX_FILE_BYTES >> 20);
            return Err(InputError::new(message).in_file(&self.0.name()).with_help(PAST_LIMIT));
        }
        Ok(())
    }

    fn refused(&self) -> InputError {
        unreadable(&self.0.name(), "the browser was refused, or it has changed")
    }

    /// The next [`SLICE_BYTES`] from `start`, or as many as are left.
    pub async fn slice(&self, start: u64) -> Result<Uint8Array, InputError> {
        let end = self.size().min(start + SLICE_BYTES);
        let slice = self.0.slice_with_f64_and_f64(start as f64, end as f64).map_err(|_| self.refused())?;
        let bytes = Uint8Array::new(&JsFuture::from(slice.array_buffer()).await.map_err(|_| self.refused())?);
        if u64::from(bytes.length()) != end - start {
            return Err(self.refused());
        }
        Ok(bytes)
    }

    /// The file as it is now. A handle to one on disk stops working once the compiler writes it again.
    pub async fn snapshot(self) -> Self {
        self.copy().await.unwrap_or_else(|error| Self::from_error(&error))
    }

    /// Each slice goes to the browser's store of blobs, so the page never holds the whole file.
    async fn copy(&self) -> Result<Self, InputError> {
        self.check_size()?;
        let parts = Array::new();
        if self.size() <= SLICE_BYTES {
            parts.push(&JsFuture::from(self.0.array_buffer()).await.map_err(|_| self.refused())?);
        } else {
            for start in (0..self.size()).step_by(SLICE_BYTES as usize) {
                let slice = Array::of1(&self.slice(start).await?.into());
                parts.push(&web_sys::Blob::new_with_u8_array_sequence(&slice).map_err(|_| self.refused())?.into());
            }
        }
        Self::from_parts(&self.0.name(), &parts, &self.0.type_()).ok_or_else(|| self.refused())
    }

    async fn bytes(self) -> Result<Vec<u8>, InputError> {
        self.check_size()?;
        let (name, is_error) = (self.0.name(), self.is_error());
        let bytes = gloo::file::futures::read_as_bytes(&gloo::file::File::from(self.0)).await;
        let bytes = bytes.map_err(|error| unreadable(&name, error))?;
        if is_error {
            return Err(serde_json::from_slice(&bytes).unwrap_or_else(|error| unreadable(&name, error)));
        }
        Ok(bytes)
    }

    pub async fn read_dump(self) -> Result<Source, InputError> {
        regscope_formats::decode(&self.0.name(), &self.bytes().await?)
    }

    pub async fn read_text(self) -> Result<Source, InputError> {
        regscope_formats::decode_plain(&self.0.name(), &self.bytes().await?)
    }
}

pub fn listed(list: Option<FileList>) -> Vec<FileHandle> {
    list.iter().flat_map(|list| (0..list.length()).filter_map(|index| list.get(index))).map(FileHandle).collect()
}

/// Of a case with these files.
pub fn title(names: &[String]) -> String {
    match names {
        [first, _, _, ..] => format!("{first} and {} more", names.len() - 1),
        _ => names.join(", "),
    }
}

pub fn download(file_name: &str, text: &str) {
    let url = ObjectUrl::from(Blob::new(text));
    let anchor: HtmlAnchorElement = gloo::utils::document().create_element("a").expect("`a` is a tag").unchecked_into();
    anchor.set_href(&url);
    anchor.set_download(file_name);
    anchor.click();
    // The browser reads the URL some time after the click.
    Timeout::new(60_000, move || drop(url)).forget();
}

pub fn unreadable(name: &str, cause: impl Display) -> InputError {
    InputError::new(format!("cannot read it: {cause}")).in_file(name).with_help("open it again")
}

/// Whether the worker should start on the file while it is being copied, and not wait for the copy.
pub fn is_streamed(files: &[FileHandle]) -> bool {
    matches!(files, [file] if file.size() > SLICE_BYTES)
}

pub async fn snapshots(files: Vec<FileHandle>) -> Vec<FileHandle> {
    let mut copies = Vec::new();
    for file in files {
        copies.push(file.snapshot().await);
    }
    copies
}

impl From<gloo::file::File> for FileHandle {
    fn from(file: gloo::file::File) -> Self {
        Self(AsRef::<web_sys::File>::as_ref(&file).clone())
    }
}
