use gloo::worker::Registrable;
use regscope_web::{StructuredClone, Tutor};

fn main() {
    Tutor::registrar().encoding::<StructuredClone>().register();
}
