//! Files as they pass between the page, the workers and the browser's storage.

use gloo::file::{Blob, ObjectUrl};
use gloo::timers::callback::Timeout;
use js_sys::Array;
use regscope_formats::{InputError, Source};
use regscope_view::data::ServedCase;
use serde::{Deserialize, Serialize};
use std::fmt::Display;
use wasm_bindgen::{JsCast, JsValue};
use wasm_bindgen_futures::JsFuture;
use web_sys::{FileList, FilePropertyBag, HtmlAnchorElement};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileHandle(#[serde(with = "serde_wasm_bindgen::preserve")] pub web_sys::File);

impl FileHandle {
    pub fn from_text(name: &str, text: &str) -> Self {
        Self::from(gloo::file::File::new(name, text))
    }

    pub fn from_part(name: &str, part: &JsValue, media_type: &str) -> Option<Self> {
        let options = FilePropertyBag::new();
        options.set_type(media_type);
        web_sys::File::new_with_blob_sequence_and_options(&Array::of1(part), name, &options).ok().map(Self)
    }

    /// Stands for a file that cannot be had, so that its error is stored and read with the others.
    pub fn from_error(error: &InputError) -> Self {
        let json = serde_json::to_string(error).expect("plain data serialises");
        let name = error.file.as_deref().unwrap_or_default();
        Self::from(gloo::file::File::new_with_options(name, json.as_str(), Some(ServedCase::UNREADABLE), None))
    }

    /// The file as it is now. A handle to one on disk stops working once the compiler writes it again.
    pub async fn snapshot(self) -> Self {
        let name = self.0.name();
        if let Err(error) = regscope_formats::check_size(&name, self.0.size() as u64) {
            return Self::from_error(&error);
        }
        let bytes = JsFuture::from(self.0.array_buffer()).await.ok();
        let copy = bytes.and_then(|bytes| Self::from_part(&name, &bytes, &self.0.type_()));
        copy.unwrap_or_else(|| Self::from_error(&unreadable(&name, "the browser was refused, or it has changed")))
    }

    async fn bytes(self) -> Result<Vec<u8>, InputError> {
        let (name, is_error) = (self.0.name(), self.0.type_() == ServedCase::UNREADABLE);
        regscope_formats::check_size(&name, self.0.size() as u64)?;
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
