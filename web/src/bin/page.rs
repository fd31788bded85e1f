fn main() {
    let root = gloo::utils::document().get_element_by_id("app").expect("index.html has the element");
    yew::Renderer::<regscope_web::App>::with_root(root).render();
}
