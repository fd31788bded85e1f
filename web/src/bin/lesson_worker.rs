use gloo::worker::Registrable;
use regscope_web::{LessonWorker, StructuredClone};

fn main() {
    LessonWorker::registrar().encoding::<StructuredClone>().register();
}
