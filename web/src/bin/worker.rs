use gloo::worker::Registrable;
use regscope_web::{Checker, StructuredClone};
use wasm_bindgen::JsCast;

fn main() {
    // An uncaught error reaches the page, which shows it and starts another worker. This one is then of no use.
    std::panic::set_hook(Box::new(|panic| wasm_bindgen::throw_str(&panic.to_string())));
    let scope: web_sys::DedicatedWorkerGlobalScope = js_sys::global().unchecked_into();
    gloo::events::EventListener::once(&scope.clone(), "error", move |_| scope.close()).forget();
    Checker::registrar().encoding::<StructuredClone>().register();
}
