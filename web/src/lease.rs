//! Tells other tabs which stored case this one has open, by a Web Lock, which the browser frees when the tab goes.

use js_sys::{Function, Promise};
use serde::Deserialize;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;

// A page that is served without TLS from another machine has no locks, and these throw.
#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(catch, js_namespace = ["navigator", "locks"])]
    fn request(name: &str, hold: &JsValue) -> Result<Promise, JsValue>;

    #[wasm_bindgen(catch, js_namespace = ["navigator", "locks"])]
    fn query() -> Result<Promise, JsValue>;
}

pub struct Lease {
    release: Option<Function>,
}

pub fn name(case: u64) -> String {
    format!("regscope case {case}")
}

impl Lease {
    pub fn new(case: u64) -> Self {
        let mut release = None;
        let released = Promise::new(&mut |resolve, _| release = Some(resolve));
        if let Ok(granted) = request(&name(case), &Closure::once_into_js(move || released)) {
            wasm_bindgen_futures::spawn_local(async { _ = JsFuture::from(granted).await });
        }
        Self { release }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if let Some(release) = &self.release {
            _ = release.call0(&JsValue::NULL);
        }
    }
}

/// The names of all tabs' leases.
pub async fn held() -> Vec<String> {
    #[derive(Deserialize)]
    struct Lock {
        name: String,
    }
    #[derive(Deserialize)]
    struct Locks {
        held: Vec<Lock>,
    }
    let locks = async { serde_wasm_bindgen::from_value::<Locks>(JsFuture::from(query().ok()?).await.ok()?).ok() };
    locks.await.into_iter().flat_map(|locks| locks.held).map(|lock| lock.name).collect()
}
