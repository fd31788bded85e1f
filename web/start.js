// A worker that cannot load tells only its own object, which the Rust library that starts it keeps to itself.
globalThis.Worker = class extends Worker {
  constructor(address, options) {
    super(address, options);
    const report = (event) => {
      event.preventDefault();
      this.terminate();
      dispatchEvent(new CustomEvent("workernotloaded", { detail: String(address) }));
    };
    this.addEventListener("error", report);
    this.addEventListener("message", () => this.removeEventListener("error", report), { once: true });
  }
};

const { script, module } = document.querySelector("script[data-script]").dataset;
const { default: start } = await import(script);
await start({ module_or_path: module });
