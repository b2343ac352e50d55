"use strict";
// A link to a closed part opens it, and a button copies the text that follows it.
(() => {
  function openPart() {
    const part = location.hash && document.getElementById(location.hash.slice(1));
    if (part && part.tagName === "DETAILS") part.open = true;
  }

  async function copy(button) {
    const text = button.parentElement.nextElementSibling;
    try {
      await navigator.clipboard.writeText(text.textContent);
      button.textContent = "Copied";
    } catch {
      getSelection().selectAllChildren(text);
      button.textContent = "Selected; press Ctrl+C";
    }
  }

  for (const button of document.querySelectorAll("button.copy")) {
    button.addEventListener("click", () => copy(button));
  }
  addEventListener("hashchange", openPart);
  openPart();
})();
