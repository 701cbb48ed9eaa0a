// Starts signer.wasm, which does the rest.
"use strict";

// The fragment has a token, which must not stay in the address bar or be bookmarked.
const link = location.hash.slice(1);
history.replaceState(null, "", location.pathname);
// A second link in the same tab differs only in its fragment, and so would load nothing.
addEventListener("hashchange", () => location.reload());
// A page that opened this one must not swap the change under a finger that is about to press.
window.opener = null;
history.scrollRestoration = "manual";

// The file is compressed, as many hosts would not compress it. Some hosts have the browser undo that.
async function download() {
  const response = await fetch("signer.wasm.gz", { cache: "no-cache" });
  if (!response.ok) throw new Error(`signer.wasm.gz: HTTP ${response.status}`);
  const file = await response.blob();
  const [first] = new Uint8Array(await file.slice(0, 1).arrayBuffer());
  const bytes = first === 0x1f ? file.stream().pipeThrough(new DecompressionStream("gzip")) : file;
  return new Response(bytes).arrayBuffer();
}

function stop(words) {
  const notice = document.createElement("p");
  Object.assign(notice, { id: "problem", className: "waiting", role: "alert", textContent: words });
  document.getElementById("page").replaceChildren(notice);
}

addEventListener("DOMContentLoaded", async () => {
  document.getElementById("host").textContent = location.host;
  // Only a header can forbid framing. A page around this one could cover the change with another.
  if (top !== self) return stop("This page does not run inside another page. Go back to the console, and press Approve.");
  try {
    const go = new Go();
    const { instance } = await WebAssembly.instantiate(await download(), go.importObject);
    // Arguments have room for only a few kilobytes, and a comment may be longer.
    globalThis.takeLink = () => (delete globalThis.takeLink, link);
    await go.run(instance);
    throw new Error("its program has crashed");
  } catch (error) {
    stop(`The signing page could not run (${error.message}). Go back to the console, and try again or use deployctl.`);
  }
});
