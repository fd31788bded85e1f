const { script, module } = document.querySelector("script[data-script]").dataset;
const { default: start } = await import(script);
await start({ module_or_path: module });
